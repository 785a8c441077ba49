
#include "features/auth/oidc_claims.h"

#include "support.h"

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

}  // namespace
}  // namespace paddock
