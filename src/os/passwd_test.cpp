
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

}  // namespace
}  // namespace paddock
