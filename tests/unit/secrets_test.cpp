#include "crypto/seal.h"
#include "secrets/managed_commands.h"
#include "secrets/matrix.h"
#include "support.h"
#include "web/search.h"
#include "wire/masker.h"

namespace paddock {
namespace {

TEST(Masker, MasksAStreamAsItWouldTheWholeText) {
  for_all([] {
    const Strings secrets{"ababab", "bcaabc"};
    const std::string text = text_from({"a", "b", "c", "abab", "bcaa"});
    std::string whole = text;
    wire::mask(whole, secrets);
    wire::Masker masker(secrets);
    std::string pieces;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = *rc::gen::inRange(1, 8);
      pieces += masker.pass(text.substr(at, size));
    }
    RC_ASSERT(pieces + masker.finish() == whole);
    RC_ASSERT(whole.size() == text.size());
    for (const auto& secret : secrets) RC_ASSERT(whole.find(secret) == std::string::npos);
  });
}

TEST(Seal, OpensOnlyWhatIsUntouched) {
  for_all([] {
    const std::string plain = text_from({"a", "\n", "é"});
    std::string sealed = seal("key", "label", plain);
    RC_ASSERT(unseal("key", "label", sealed).value_or("?") == plain);
    RC_ASSERT(!unseal("other", "label", sealed));
    RC_ASSERT(!unseal("key", "other", sealed));
    ++sealed[*rc::gen::inRange<std::size_t>(0, sealed.size())];
    RC_ASSERT(!unseal("key", "label", sealed));
  });
}

TEST(SecretHost, IsMatchedByWholeLabelsAndItsPort) {
  const Strings hosts{"*.example.com", "example.org:8443"};
  EXPECT_TRUE(is_secret_host(hosts, "a.b.example.com", 443));
  EXPECT_TRUE(is_secret_host(hosts, "example.org", 8443));
  for (const char* host : {"example.com", "badexample.com", "a.example.com.test", "example.org"})
    EXPECT_FALSE(is_secret_host(hosts, host, 443)) << host;
  EXPECT_FALSE(is_secret_host(hosts, "a.example.com", 80));
}

TEST(ManagedCommands, NeverRedirectsALineThatRunsMore) {
  const Profile profile{.commands = "redirect-known"};
  for_all([&] {
    const std::string line =
        "git " + text_from({"a", " ", ";", "$(x)", "|", "\n", "`", "'", "\\", "&"});
    const auto ruling = rule_on(profile, line);
    RC_ASSERT(ruling->words.empty() || line.find_first_of(";$|\n`&") == std::string::npos);
  });
}

TEST(SearchCeilings, EachEndsWithItsSpan) {
  const SearchSettings ceilings{.per_turn = 1, .per_5_hours = 2, .per_week = 3};
  SearchTally tally;
  const auto at = [&](Milliseconds time) {
    return outcome(tally.spend(ceilings, (time + 1000h).count()));
  };
  EXPECT_EQ(at(0s), "ok");
  EXPECT_THAT(at(100s), HasSubstr("per turn"));
  EXPECT_THAT(at(200s), HasSubstr("per turn"));
  EXPECT_EQ(at(320s), "ok");
  EXPECT_THAT(at(4h), HasSubstr("per 5 hours"));
  EXPECT_EQ(at(5h), "ok");
  EXPECT_THAT(at(167h), HasSubstr("per week"));
  EXPECT_EQ(at(168h), "ok");
}

TEST(Url, WhateverIsTakenMakesOneRequestLine) {
  for_all([] {
    const auto url =
        Url::parse("https://example.com/a/")
            .value()
            .resolve(text_from({"/", "..", "a", " ", "\r\n", "%", "?", "#", "é", "@", ":", "["}));
    if (!url) return;
    RC_ASSERT(url->target.starts_with('/') &&
              url->text().find_first_of(" \r\n#") == std::string::npos);
    RC_ASSERT(Url::parse(url->text()).value().text() == url->text());
  });
}

}  // namespace
}  // namespace paddock
