
#include "server/settings.h"

#include "support.h"

namespace paddock {
namespace {

std::string mistake(std::string_view text) { return outcome(parse_settings(text, "p.toml")); }

TEST(Settings, AreReadAsWindowsAndPeopleWriteThem) {
  const auto settings = parse_settings(
      "\xef\xbb\xbf[gateway]\r\nlisten = 'localhost:80'\r\n[profiles.web]\r\nmemory = '1 gib'\r\n"
      "size = 'Large'\r\ncpus = 0.5\r\nenv = { PORT = 80, EMPTY = '' }\r\negress.allow = "
      "'a.test'\r\n",
      "p.toml");
  ASSERT_EQ(outcome(settings), "ok");
  EXPECT_EQ(settings->listen.text(), "127.0.0.1:80");
  const Profile& web = settings->profiles.at("web");
  EXPECT_EQ(web.limits, (Limits{500, gib, 20 * gb, 4096}));
  EXPECT_EQ(web.env, (StringMap{{"EMPTY", ""}, {"PORT", "80"}}));
  EXPECT_EQ(web.egress.allow.size(), 1U);
  EXPECT_TRUE(settings->profiles.contains("default"));
}

TEST(Settings, MistakesHaveTheirLineAndRemedy) {
  EXPECT_EQ(mistake("\n[profile.a]"),
            R"(p.toml:2: profile: unknown key. Did you mean "profiles"?)");
  EXPECT_THAT(mistake("[gateway]\nlisten = 7723"),
              HasSubstr("p.toml:2: gateway.listen: expected a string"));
  EXPECT_THAT(mistake("[profiles.a]\nsize = 'smal'"), HasSubstr(R"(Did you mean "small"?)"));
  EXPECT_THAT(mistake("[profiles.a]\nmemory = 512"), HasSubstr("with a unit"));
  EXPECT_THAT(mistake("[profiles.a]\nmemory = '1MB'"), HasSubstr("from 64 MiB"));
  EXPECT_THAT(mistake("[profiles.a]\ncpus = nan"), HasSubstr("out of range"));
  EXPECT_THAT(mistake("[profiles.a]\nprocesses = 99.5"), HasSubstr("multiple of 1"));
  EXPECT_THAT(mistake("[profiles.a.egress]\nallow = [\n'a.test',\n'http://b']"),
              HasSubstr("p.toml:4:"));
  EXPECT_THAT(mistake("[profiles.a]\nenv = { A = [] }"), HasSubstr("profiles.a.env.A"));
  EXPECT_THAT(mistake("[profiles.Web]"), HasSubstr("not a valid name"));
  EXPECT_THAT(mistake("[gateway]\nlisten = \n"), HasSubstr("p.toml:2:"));
  EXPECT_THAT(mistake("a = " + std::string(10'000, '[')), HasSubstr("p.toml:1:"));
}

TEST(Settings, AnyFileIsReadOrRefusedWithALine) {
  for_all([] {
    const std::vector<std::string> keys{"gateway",
                                        "gateway.listen",
                                        "profiles",
                                        "profiles.a",
                                        "profiles.a.cpus",
                                        "profiles.a.env",
                                        "profiles.a.egress.deny",
                                        "profiles.a.disk",
                                        "host.storage"};
    const std::vector<std::string> values{"1",  "-1",  "1e99", "''",          "'1GB'",
                                          "[]", "[1]", "{}",   "{ a = 1.5 }", "true"};
    const auto line = [&] {
      return *rc::gen::elementOf(keys) + " = " + *rc::gen::elementOf(values) + "\n";
    };
    const auto text = mistake(line() + line());
    RC_ASSERT(text == "ok" || text.starts_with("p.toml:1: ") || text.starts_with("p.toml:2: "));
  });
}

}  // namespace
}  // namespace paddock
