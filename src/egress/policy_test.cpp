
#include "egress/policy.h"

#include "support.h"

namespace paddock {
namespace {

IpAddress ip(std::string_view text) { return IpAddress::parse(text).value(); }

std::vector<EgressRule> rules(const std::vector<std::string>& texts) {
  std::vector<EgressRule> parsed;
  parsed.reserve(texts.size());
  for (const auto& text : texts) parsed.push_back(EgressRule::parse(text).value());
  return parsed;
}

bool allows(const EgressPolicy& policy, std::string name, std::string_view address,
            std::uint16_t port = 443) {
  const std::array own{ip("203.0.113.9")};
  return policy.judge({std::move(name), ip(address), port}, own).has_value();
}

TEST(Egress, PublicMeansNothingSpecialInAnySpelling) {
  for (const char* special : {"127.0.0.1",
                              "127.255.0.3",
                              "0.0.0.0",
                              "10.1.2.3",
                              "172.16.0.0",
                              "172.31.255.255",
                              "192.168.0.1",
                              "169.254.169.254",
                              "100.64.0.0",
                              "100.127.255.255",
                              "224.0.0.1",
                              "255.255.255.255",
                              "203.0.113.9",
                              "::",
                              "::1",
                              "fd00:ec2::254",
                              "fe80::1",
                              "ff02::1",
                              "::ffff:10.0.0.1",
                              "::127.0.0.1",
                              "64:ff9b::a9fe:a9fe",
                              "2002:7f00:1::",
                              "::ffff:203.0.113.9"}) {
    EXPECT_FALSE(allows({}, "example.com", special)) << special;
    EXPECT_FALSE(
        allows({.allow = rules({"example.com", "*", "0.0.0.0/0", "::/0"})}, "example.com", special))
        << special;
  }
  for (const char* open : {"203.0.113.8", "172.15.255.255", "172.32.0.0", "100.63.255.255",
                           "100.128.0.0", "2001:db8::1", "64:ff9b::cb00:7108"}) {
    EXPECT_TRUE(allows({}, "", open)) << open;
  }
}

TEST(Egress, RulesMatchByNameAddressAndPort) {
  const EgressPolicy policy{.allow = rules({"*.Example.com", "exact.test.:22", "10.0.0.0/8:5432",
                                            "[fd00::1]:80", "host.paddock.internal:8080"}),
                            .deny = rules({"bad.example.com", "10.9.0.0/16", "*:25"}),
                            .public_by_default = false};
  const char* anywhere = "198.51.100.1";
  EXPECT_TRUE(allows(policy, "a.b.example.com", anywhere));
  EXPECT_TRUE(allows(policy, "exact.test", anywhere, 22));
  EXPECT_TRUE(allows(policy, "", "10.1.1.1", 5432));
  EXPECT_TRUE(allows(policy, "", "fd00::1", 80));
  EXPECT_TRUE(allows(policy, "", "127.0.0.1", 8080));
  for (const char* name : {"", "example.com", "notexample.com", "example.com.evil.test",
                           "bad.example.com", "exact.test"}) {
    EXPECT_FALSE(allows(policy, name, anywhere)) << name;
    EXPECT_FALSE(policy.judge_name(name, 443)) << name;
  }
  EXPECT_FALSE(allows(policy, "a.example.com", anywhere, 25));
  EXPECT_FALSE(allows(policy, "", "10.9.1.1", 5432));
  EXPECT_FALSE(allows(policy, "", "127.0.0.1", 8081));
  EXPECT_TRUE(policy.judge_name("exact.test", std::nullopt));
}

TEST(Egress, RefusesRulesThatWouldSilentlyMatchNothing) {
  for (const char* bad :
       {"", "https://example.com", "example.com/path", "a.*.com", "*example.com", "10.0.0.0/33",
        "10.0.0", "300.1.1.1", "example.com:0", "example.com:65536", "a b", ".example.com"}) {
    EXPECT_FALSE(EgressRule::parse(bad)) << bad;
  }
}

TEST(Egress, ARuleThatIsCoveredOpensNothingMore) {
  for_all([] {
    const auto any_rule = [] {
      const std::string host =
          *rc::gen::element("*", "a.test", "*.test", "*.a.test", "b.a.test", "0.0.0.0/0",
                            "10.0.0.0/8", "10.0.0.1", "198.51.100.0/24", "198.51.100.1");
      return rules({host + *rc::gen::element("", ":1")});
    };
    const EgressPolicy wide{any_rule(), {}, false};
    const EgressPolicy narrow{any_rule(), {}, false};
    RC_ASSERT(wide.allow[0].covers(wide.allow[0]));
    if (!wide.allow[0].covers(narrow.allow[0])) return;
    for (const char* name : {"", "a.test", "b.a.test", "c.other"}) {
      for (const char* address : {"10.0.0.1", "198.51.100.1", "203.0.113.1"}) {
        for (const std::uint16_t port : {1, 2})
          RC_ASSERT(allows(wide, name, address, port) || !allows(narrow, name, address, port));
      }
    }
  });
}

TEST(Egress, DenyAlwaysWinsAndANameIsJudgedAlikeBeforeAndAfterDns) {
  for_all([](bool open) {
    const std::vector<std::string> pool{"*",      "*:1",      "a.test",
                                        "*.test", "b.test:2", "198.51.100.0/24"};
    const auto some = [&] {
      return rules(*rc::gen::resize(
          3, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pool))));
    };
    EgressPolicy policy{some(), some(), open};
    const std::string name = *rc::gen::element("a.test", "b.test", "c.other");
    const auto port = *rc::gen::inRange<std::uint16_t>(1, 3);

    const bool passes = allows(policy, name, "203.0.113.1", port);
    RC_ASSERT(policy.judge_name(name, port).has_value() == passes);
    RC_ASSERT(!passes || policy.judge_name(name, std::nullopt).has_value());
    policy.deny.push_back(*EgressRule::parse(name));
    RC_ASSERT(!allows(policy, name, "198.51.100.1", port));
  });
}

TEST(Egress, ARestrictedNameIsRefusedAtAnyAddressThatIsNoException) {
  const EgressPolicy policy{.restriction = {rules({"a.test:443"}), rules({"198.51.100.2"})}};
  EXPECT_FALSE(policy.judge_request({"198.51.100.1", 443}, "a.test"));
  EXPECT_FALSE(policy.judge_request({"b.test", 443}, "a.test"));
  EXPECT_TRUE(policy.judge_request({"198.51.100.1", 443}, "b.test"));
  EXPECT_TRUE(policy.judge_request({"198.51.100.2", 443}, "a.test"));
}

TEST(Egress, ARestrictionOnlyClosesAndOneWithinAnotherClosesAsMuch) {
  for_all([] {
    const auto some_rules = [] {
      const auto rule = rc::gen::element<std::string>("*", "a.test", "*.test", "a.test:1",
                                                      "0.0.0.0/0", "10.0.0.0/8", "198.51.100.1");
      return rules(*rc::gen::container<std::vector<std::string>>(*rc::gen::inRange(0, 3), rule));
    };
    const EgressPolicy profile{some_rules(), some_rules(), *rc::gen::arbitrary<bool>()};
    EgressPolicy one = profile;
    EgressPolicy other = profile;
    one.restriction = {some_rules(), some_rules()};
    other.restriction = {some_rules(), some_rules()};
    const bool is_within = one.restriction.is_within(other.restriction);
    for (const char* name : {"", "a.test", "c.other"}) {
      for (const char* address : {"10.0.0.1", "198.51.100.1", "2a00::1"}) {
        for (const std::uint16_t port : {1, 2}) {
          if (!allows(one, name, address, port)) continue;
          RC_ASSERT(allows(profile, name, address, port));
          RC_ASSERT(!is_within || allows(other, name, address, port));
        }
      }
    }
  });
}

}  // namespace
}  // namespace paddock
