#include "features/auth/oidc_claims.h"

#include "accounts/accounts.h"

namespace paddock {
namespace {

bool is_true(const json::value& claims, std::string_view name) {
  const json::value& value = member(claims, name);
  return !value.is_null() && decode<bool>(value).value_or(false);
}

}  // namespace

void add_user_info(json::object& claims, const json::value& told, const std::string& claim) {
  // What vouches for one address says nothing of another.
  const bool has_address = member(told, "email").is_string();
  if (has_address && member(told, "email") != claims["email"]) {
    claims.erase("email_verified");
    claims.erase("xms_edov");
  }
  for (const std::string& key : {claim, std::string("email")}) {
    if (!member(told, key).is_null()) claims[key] = member(told, key);
  }
  if (has_address && !member(told, "email_verified").is_null())
    claims["email_verified"] = member(told, "email_verified");
}

Result<SignedIn> person_in(const json::value& claims, const OidcSettings& settings) {
  SignedIn person{text_in(claims, "iss"), text_in(claims, "sub")};
  const std::string email = lowercase(text_in(claims, "email"));
  const std::string domain =
      email.find('@') == std::string::npos ? "" : email.substr(email.rfind('@') + 1);
  // A private account at Google can carry any address that its holder once had. Google vouches only
  // for its own, and for those of the organisation in `hd`.
  const std::string organisation = lowercase(text_in(claims, "hd"));
  const bool is_google = person.issuer == "https://accounts.google.com";
  // The second is Microsoft's, which does not send the first.
  const bool verified = (is_true(claims, "email_verified") || is_true(claims, "xms_edov")) &&
                        (!is_google || !organisation.empty() || domain == "gmail.com");

  if (person.subject.empty() || text_in(claims, settings.claim).empty() ||
      (settings.claim == "email" && !verified)) {
    return Error{Code::denied, "the provider gives no verified " + settings.claim + " for you",
                 "Ask an administrator."};
  }
  const auto name = person_name(text_in(claims, settings.claim));
  if (!name) return name.error();
  person.name = *name;

  const auto is_listed = [&](const std::string& one) {
    return std::ranges::count(settings.domains, one) > 0;
  };
  person.in_domains = verified && is_listed(domain) &&
                      (organisation.empty() ? !is_google : is_listed(organisation));
  return person;
}

}  // namespace paddock
