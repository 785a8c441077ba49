
#include "api/skill_name.h"
#include "support.h"

namespace paddock {
namespace {

TEST(SkillFolder, AnyKeyGivesAPlainName) {
  for_all([] {
    const std::string name = skill_folder_name(text_from({"A", "b", "..", "/", "-", " ", "é"}));
    RC_ASSERT(name.find_first_not_of("abskil-") == std::string::npos);
    RC_ASSERT(("-" + name + "-").find("--") == std::string::npos);
  });
}

}  // namespace
}  // namespace paddock
