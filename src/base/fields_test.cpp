
#include "base/fields.h"

#include "support.h"

namespace paddock {
namespace {

struct Sample {
  std::string name;
  std::int64_t count = 5;
  std::optional<bool> flag;
  std::vector<std::string> items;
  Bytes bytes;

  static void describe(Fields<Sample>& fields) {
    fields.required("name", &Sample::name).max_bytes(1000);
    fields.optional("count", &Sample::count).range(0, 9);
    fields.optional("flag", &Sample::flag);
    fields.optional("items", &Sample::items);
    fields.optional("bytes", &Sample::bytes);
  }
};

Result<Sample> strictly(std::string_view text) {
  return decode<Sample>(*parse_json(text), {.refuse_unknown = true, .attachments = "abc"});
}

TEST(Fields, TakeValuesThatArriveAsStrings) {
  const auto sample =
      strictly(R"({"name": "7", "count": "3.0", "flag": "False", "items": "[\"a\"]"})");
  ASSERT_EQ(outcome(sample), "ok");
  EXPECT_EQ(std::tie(sample->name, sample->count, sample->flag), std::tuple("7", 3, false));
  EXPECT_THAT(sample->items, ElementsAre("a"));
  EXPECT_EQ(strictly(R"({"name": "", "count": null})")->count, 5);
}

TEST(Fields, NameWhatIsWrong) {
  EXPECT_THAT(outcome(strictly("{}")), HasSubstr(R"(missing parameter "name")"));
  EXPECT_THAT(outcome(strictly(R"({"nmae": 1})")), HasSubstr(R"(Did you mean "name"?)"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "count": "10"})")), HasSubstr("from 0 to 9"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "count": 1.5})")), HasSubstr("whole number"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "bytes": [2, 2]})")), HasSubstr("outside"));
}

TEST(Fields, RoundTripAnyBytes) {
  for_all([](const std::string& bytes, std::int32_t seed) {
    const Sample sample{.count = seed & 7, .flag = seed % 2 == 0, .bytes = {bytes}};
    std::string attached = "before";
    const auto value = parse_json(to_text(Codec<Sample>::encode(sample, attached)));
    const auto back = decode<Sample>(*value, {.attachments = attached});
    RC_ASSERT(back->bytes.data == bytes && back->count == sample.count &&
              back->flag == sample.flag);
  });
}

}  // namespace
}  // namespace paddock
