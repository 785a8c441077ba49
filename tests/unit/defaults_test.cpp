// Decisions on which the defaults rest.

#include "gateway/oidc_claims.h"
#include "mcp/abandoned_calls.h"
#include "mcp/result_size.h"
#include "operations/masking.h"
#include "support.h"
#include "wire/masker.h"

namespace paddock {
namespace {

Result<SignedIn> sign_in(std::string_view issuer, std::string_view email, json::object more) {
  more.insert({{"iss", issuer}, {"sub", "1"}, {"email", email}});
  return person_in(more, {.workspace = "acme", .domains = {"example.com"}});
}

TEST(OidcClaims, AnAddressCountsOnlyIfTheProviderSaysThatItIsVerified) {
  const auto* issuer = "https://id.example.com";
  EXPECT_FALSE(sign_in(issuer, "a@example.com", {}));
  EXPECT_FALSE(sign_in(issuer, "a@example.com", {{"email_verified", "false"}}));
  EXPECT_TRUE(sign_in(issuer, "A@Example.com", {{"email_verified", "true"}})->in_domains);
  EXPECT_FALSE(sign_in(issuer, "a@example.com@other.test", {{"email_verified", true}})->in_domains);
}

TEST(OidcClaims, GoogleMustVouchForTheOrganisation) {
  const auto* google = "https://accounts.google.com";
  EXPECT_FALSE(sign_in(google, "a@example.com", {{"email_verified", true}}));
  EXPECT_FALSE(sign_in(google, "a@example.com", {{"email_verified", true}, {"hd", "other.test"}})
                   ->in_domains);
  EXPECT_TRUE(sign_in(google, "a@example.com", {{"email_verified", true}, {"hd", "example.com"}})
                  ->in_domains);
  EXPECT_FALSE(sign_in(google, "a@gmail.com", {{"email_verified", true}})->in_domains);
}

TEST(Cancellation, IsATimeoutByItsReasonOrElseByItsMoment) {
  EXPECT_TRUE(mcp::is_timeout("McpError: MCP error -32001: Request timed out", 2s));
  EXPECT_TRUE(mcp::is_timeout("context deadline exceeded", 2s));
  EXPECT_FALSE(mcp::is_timeout("AbortError: This operation was aborted", 60s));
  for (const auto waited : {30'100ms, 59'800ms, 600'200ms})
    EXPECT_TRUE(mcp::is_timeout("", waited));
  for (const auto waited : {100ms, 20'000ms, 65'000ms, 90'000ms})
    EXPECT_FALSE(mcp::is_timeout("", waited));
}

TEST(ResultSize, AnyResultFitsAndSaysIfItWasCut) {
  for_all([] {
    constexpr std::size_t limit = 10'000;
    std::string text;
    for (const std::string piece = text_from({"é", "\1", "\"", "a"});
         text.size() < piece.size() * piece.size();)
      text += piece;
    const json::object whole{{"stdout", text},
                             {"steps", json::array(*rc::gen::inRange<std::size_t>(0, 20),
                                                   json::object{{"stdout", text}})}};
    json::object result = whole;
    mcp::fit_object(result, limit);
    RC_ASSERT(to_text(result).size() <= limit);
    RC_ASSERT((result == whole) != result.contains("truncated"));
  });
}

TEST(Masking, AMaskedFileIsKnownWhenItComesBack) {
  for_all([] {
    const auto text = [] { return text_from({"*", "******", "a", "\n"}); };
    const std::string file = text() + "secret" + text();
    std::string read = file;
    wire::mask(read, {"secret"});
    RC_ASSERT(overwrites_with_stars(file, "edited\n" + read, {"secret"}));
    RC_ASSERT(!overwrites_with_stars(file, "edited\n" + file, {"secret"}));
  });
}

}  // namespace
}  // namespace paddock
