#include "frontends/e2b/network.h"

#include <algorithm>

#include "base/codecs.h"
#include "frontends/e2b/responses.h"

namespace paddock::e2b {
namespace {

// E2B has no IPv6 and resolves no name for this, so it means all that our star does.
constexpr auto all_traffic = "0.0.0.0/0";
constexpr auto everything = "*";
constexpr std::string_view secret_opening = "${e2b.secrets.";

struct Transform {
  StringMap headers;

  static void describe(Fields<Transform>& fields) {
    fields.optional("headers", &Transform::headers);
  }
};

struct Rule {
  Transform transform;

  static void describe(Fields<Rule>& fields) { fields.optional("transform", &Rule::transform); }
};

struct Network {
  Strings allow;
  Strings deny;
  json::object rules;
  Strings dns_servers;

  static void describe(Fields<Network>& fields) {
    fields.optional("allowOut", &Network::allow);
    fields.optional("denyOut", &Network::deny);
    fields.optional("rules", &Network::rules);
    fields.optional("dnsServers", &Network::dns_servers);
  }
};

StringMap with_opening(StringMap headers, std::string_view old, std::string_view wanted) {
  for (auto& entry : headers) {
    std::string& value = entry.second;
    for (auto at = value.find(old); at != std::string::npos;
         at = value.find(old, at + wanted.size()))
      value.replace(at, old.size(), wanted);
  }
  return headers;
}

Strings widened(Strings rules) {
  if (std::ranges::count(rules, all_traffic) > 0) rules.emplace_back(everything);
  return rules;
}

Strings as_given(Strings rules) {
  if (std::ranges::count(rules, all_traffic) > 0 && rules.back() == everything) rules.pop_back();
  return rules;
}

}  // namespace

Result<Egress> egress_from(const json::value& network, std::optional<bool> internet) {
  const auto given = network.is_null() ? Network{} : decode<Network>(network);
  if (!given) return given.error();
  if (!member(network, "egressProxy").is_null())
    return not_offered("egressProxy", "An administrator can set gateway.upstream_proxy for all.");
  if (!given->dns_servers.empty())
    return not_offered("dnsServers", "The gateway looks names up with its machine's resolver.");

  Egress egress{{widened(given->deny), widened(given->allow)}};
  if (internet == false)
    egress.restriction.deny.insert(egress.restriction.deny.begin(), everything);
  for (const auto& entry : given->rules) {
    if (entry.key().contains('/'))
      return not_offered("rules for a range of addresses", "Give a host's name or address.");
    const auto rules = decode<std::vector<Rule>>(entry.value());
    if (!rules) return rules.error().during("the rules for " + quote(entry.key()));
    for (const Rule& rule : *rules) {
      if (to_text(encode(rule)).find("${e2b.identity.") != std::string::npos)
        return not_offered("iam tokens in a rule", "A sandbox can fetch an ID token by itself.");
      egress.header_rules.push_back(
          {entry.key(),
           with_opening(rule.transform.headers, secret_opening, HeaderRule::secret_opening)});
    }
  }
  return egress;
}

bool denies_internet(const Restriction& restriction) {
  return !restriction.deny.empty() && restriction.deny[0] == everything;
}

json::object network_of(const Egress& egress) {
  Network network{as_given(egress.restriction.except), as_given(egress.restriction.deny)};
  if (denies_internet(egress.restriction)) network.deny.erase(network.deny.begin());
  for (const HeaderRule& rule : egress.header_rules) {
    json::value& rules = network.rules[rule.host];
    if (rules.is_null()) rules.emplace_array();
    rules.as_array().push_back(
        encode(Rule{{with_opening(rule.headers, HeaderRule::secret_opening, secret_opening)}}));
  }
  return encode(network).as_object();
}

}  // namespace paddock::e2b
