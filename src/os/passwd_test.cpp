
#include "os/passwd.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Account, IsFoundAmongAnyOtherLines) {
  for_all([] {
    const std::string noise = text_from({":", "\n", "1", "x", ","}) + "\n";
    const auto account =
        find_account("dev", noise + "dev::1000:100::/home/dev:\n", noise + "sudo:x:27:a,dev\n");
    RC_ASSERT(account.value_or(Account{}).groups == (std::vector<gid_t>{100, 27}));
  });
}

TEST(Account, TakesAGroupAsADockerfileGivesIt) {
  const auto groups = [](const char* wanted) {
    return find_account(wanted, "dev::1000:100::/home/dev:\n", "sudo:x:27:dev\nweb:x:33:\n")
        .value_or(Account{})
        .groups;
  };
  EXPECT_THAT(groups("dev:web"), ElementsAre(33));
  EXPECT_THAT(groups("5:6"), ElementsAre(6));
  EXPECT_THAT(outcome(find_account("0:none", "", "")), HasSubstr("no group"));
}

}  // namespace
}  // namespace paddock
