
#include "features/secrets/managed_commands.h"
#include "features/secrets/matrix.h"
#include "support.h"

namespace paddock {
namespace {

TEST(SecretHost, IsMatchedByWholeLabelsAndItsPort) {
  const Strings hosts{"*.example.com", "example.org:8443"};
  EXPECT_TRUE(is_secret_host(hosts, "a.b.example.com", 443));
  EXPECT_TRUE(is_secret_host(hosts, "example.org", 8443));
  for (const char* host : {"example.com", "badexample.com", "a.example.com.test", "example.org"})
    EXPECT_FALSE(is_secret_host(hosts, host, 443)) << host;
  EXPECT_FALSE(is_secret_host(hosts, "a.example.com", 80));
}

TEST(ManagedCommands, NeverRedirectsALineThatRunsMore) {
  const Profile profile{.commands = CommandPolicy::redirect_known};
  for_all([&] {
    const std::string line =
        "git " + text_from({"a", " ", ";", "$(x)", "|", "\n", "`", "'", "\\", "&"});
    const auto ruling = rule_on(profile, line);
    RC_ASSERT(ruling->words.empty() || line.find_first_of(";$|\n`&") == std::string::npos);
  });
}

}  // namespace
}  // namespace paddock
