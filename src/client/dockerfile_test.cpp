
#include "client/recipe.h"
#include "support.h"

namespace paddock {
namespace {

Result<client::ImageRecipe> dockerfile(std::string_view text) {
  return client::parse_dockerfile(text, [](const auto&) { return StringMap{{"PATH", "/bin"}}; });
}

TEST(Dockerfile, ExpandsVariablesAsDockerDoes) {
  const auto recipe = dockerfile(
      "from base\r\nENV A=1 B=$A\r\nenv OLD two words\r\n"
      R"(ENV C="${A}x $PATH" D='$A' E=a\ b F=${NONE:-$A} G=${A:+set} H=\$A)");
  ASSERT_EQ(outcome(recipe), "ok");
  EXPECT_EQ(
      to_text(encode(recipe->env)),
      R"({"A":"1","B":"","C":"1x /bin","D":"$A","E":"a b","F":"1","G":"set","H":"$A","OLD":"two words"})");
}

TEST(Dockerfile, AnyTextGivesARecipeOrALine) {
  for_all([] {
    const auto recipe =
        dockerfile("FROM base\n" + text_from({"\nENV ", "\nRUN ", "\nWORKDIR ", "A=", "$", "${A:-",
                                              "}", "\"", "'", "\\", "\n", " ", "[", "#"}));
    const bool as_promised =
        recipe ? recipe->base == "base" : parse_integer(split(recipe.error().cause, ':')[0]) > 0;
    RC_ASSERT(as_promised);
  });
}

}  // namespace
}  // namespace paddock
