#include "features/lifecycle/network_settings.h"

#include <fmt/core.h>

#include "egress/policy.h"
#include "features/secrets/header_rules.h"

namespace paddock {
namespace {

constexpr std::size_t max_restriction_rules = 1000;
constexpr std::size_t max_header_rules = 100;

EgressRestriction parsed(const Restriction& restriction) {
  return {parse_rules(restriction.deny), parse_rules(restriction.except)};
}

Result<> check_secret(const Vault& vault, const Caller& caller, const std::string& name,
                      const std::string& host) {
  const auto secret = vault.find(caller, name);
  if (!secret)
    return Error{Code::invalid_argument, "there is no secret " + quote(name), "Store it first."};
  const HostPort place = HostPort::parse(host).value_or(HostPort{});
  if (is_secret_host(secret->hosts, place.host, place.port.value_or(443))) return {};
  if (secret->any_host && caller.scope >= Scope::full) return {};
  return Error{Code::denied, fmt::format("the secret {} is not for {}", name, host),
               secret->any_host ? "Only a key with the scope full chooses where it goes."
                                : "Add that to its hosts."};
}

}  // namespace

Result<> check_new_restriction(const Caller& caller, const std::optional<Restriction>& before,
                               const Restriction& wanted) {
  if (wanted.deny.size() + wanted.except.size() > max_restriction_rules)
    return Error{Code::invalid_argument, "a restriction has at most 1,000 rules",
                 "Use wider ones."};
  for (const Strings* texts : {&wanted.deny, &wanted.except}) {
    for (const auto& text : *texts) RETURN_IF_ERROR(EgressRule::parse(text));
  }
  if (!before || caller.scope >= Scope::full || parsed(wanted).is_within(parsed(*before)))
    return {};
  return Error{
      Code::denied,
      "only a person can widen a sandbox's network rules, and this key has an agent's scope",
      "Use a key with the scope full."};
}

Result<> check_header_rules(const Vault& vault, const Caller& caller,
                            std::vector<HeaderRule>& rules) {
  if (rules.size() > max_header_rules)
    return Error{Code::invalid_argument, "a sandbox has at most 100 header rules", "Join some."};
  for (HeaderRule& rule : rules) {
    auto host = normal_secret_host(rule.host);
    if (!host) return host.error();
    rule.host = std::move(*host);
    for (const auto& [name, value] : rule.headers) {
      RETURN_IF_ERROR(check_header(name, value));
      for (const auto& secret : secrets_named_in(value))
        RETURN_IF_ERROR(check_secret(vault, caller, secret, rule.host));
    }
  }
  return {};
}

}  // namespace paddock
