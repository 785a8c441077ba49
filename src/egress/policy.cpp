#include "egress/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"

namespace paddock {
namespace {

IpRange range(std::string_view text) { return IpRange::parse(text).value_or(IpRange{}); }

// NAT64 and 6to4 addresses lead to the IPv4 address inside them.
IpAddress unwrapped(const IpAddress& address) {
  static const IpRange nat64 = range("64:ff9b::/96");
  static const IpRange six_to_four = range("2002::/16");
  if (nat64.contains(address)) return IpAddress::v4(&address.bytes[12]);
  return six_to_four.contains(address) ? IpAddress::v4(&address.bytes[2]) : address;
}

bool on_port(const EgressRule& rule, std::uint16_t port) {
  return !rule.port || *rule.port == port;
}

bool names(const EgressRule& rule, const std::string& name) {
  if (rule.name == "*") return true;
  if (rule.name.starts_with("*.")) return name.ends_with(std::string_view(rule.name).substr(1));
  return !rule.range && rule.name == name;
}

bool lists(const EgressRule& rule, const IpAddress& address) {
  return rule.range && rule.range->contains(address);
}

// A range of all addresses is a way to write "anywhere", and does not mean this machine.
bool opens_special(const EgressRule& rule, const Destination& to) {
  if (!rule.range || rule.range->prefix == (rule.range->base.is_v4() ? 96 : 0)) return false;
  return on_port(rule, to.port) && lists(rule, to.address);
}

Error denied_by(const EgressRule& rule) {
  if (rule.is_sandboxs_own) {
    return {Code::denied, "the sandbox's own rules deny " + quote(rule.text),
            "A person can take that back with `paddock update --allow`."};
  }
  return {Code::denied, "the profile's egress.deny lists " + quote(rule.text),
          "An administrator can change the profile."};
}

Error not_allowed(std::string cause, const HostPort& entry) {
  return {Code::denied, std::move(cause),
          fmt::format("An administrator can add {} to the profile's egress.allow.",
                      quote(entry.text()))};
}

Error restricted_by(const EgressRule& rule) {
  return {Code::denied, "the sandbox's restriction denies " + quote(rule.text),
          "The program that manages the sandbox can make an exception."};
}

bool restricts_names(const EgressPolicy& policy) {
  return !policy.public_by_default ||
         std::ranges::any_of(policy.deny, [](const auto& rule) { return !rule.range; });
}

std::string not_listed(const std::vector<EgressRule>& allow) {
  constexpr std::size_t most_shown = 10;
  Names shown;
  for (std::size_t at = 0; at < std::min(allow.size(), most_shown); ++at)
    shown.emplace_back(allow[at].text);
  if (allow.size() > most_shown) shown.emplace_back("and more");
  return fmt::format("the profile allows only what its egress.allow lists ({})",
                     shown.empty() ? "nothing" : join(shown, ", "));
}

}  // namespace

std::optional<std::string> normal_host_name(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  std::string normal = lowercase(name);
  const bool valid =
      !normal.empty() && normal.size() <= 253 && !normal.starts_with('.') &&
      !normal.ends_with('.') && normal.find("..") == std::string::npos &&
      normal.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
  return valid ? std::optional(std::move(normal)) : std::nullopt;
}

Result<EgressRule> EgressRule::parse(std::string_view text) {
  text = trim(text);
  if (auto place = HostPort::parse(text); place && place->port != 0) {
    if (normal_host_name(place->host) == gateway_machine_name) place->host = "127.0.0.1";
    EgressRule rule{
        .text = std::string(text), .range = IpRange::parse(place->host), .port = place->port};
    if (rule.range) return rule;

    const std::string wildcard = place->host.starts_with("*.") ? "*." : "";
    const auto name = normal_host_name(place->host.substr(wildcard.size()));
    // Digits and dots alone are a mistyped address.
    if (name && name->find_first_not_of("0123456789.") != std::string::npos)
      rule.name = wildcard + *name;
    if (place->host == "*") rule.name = "*";
    if (!rule.name.empty()) return rule;
  }
  return Error{Code::invalid_argument, quote(text) + " is not an egress rule",
               R"(Write a name, an address or a range, with or without a port: "example.com", )"
               R"("*.example.com:443", "10.0.0.0/8", "[::1]:8080".)"};
}

bool EgressRule::covers(const EgressRule& other) const {
  if (port && port != other.port) return false;
  if (!other.range) return other.name == "*" ? name == "*" : names(*this, other.name);
  if (!range || range->prefix > other.range->prefix || !range->contains(other.range->base))
    return false;
  return range->prefix == other.range->prefix ||
         opens_special(*this, {"", other.range->base, other.port.value_or(0)});
}

std::string_view special_kind(const IpAddress& address, std::span<const IpAddress> own) {
  static const std::vector<std::pair<IpRange, std::string_view>> special{
      {range("127.0.0.0/8"), "loopback"},      {range("::1"), "loopback"},
      {range("10.0.0.0/8"), "private"},        {range("172.16.0.0/12"), "private"},
      {range("192.168.0.0/16"), "private"},    {range("fc00::/7"), "private"},
      {range("fec0::/10"), "private"},         {range("64:ff9b:1::/48"), "private"},
      {range("169.254.0.0/16"), "link-local"}, {range("fe80::/10"), "link-local"},
      {range("100.64.0.0/10"), "shared"},      {range("224.0.0.0/4"), "multicast"},
      {range("ff00::/8"), "multicast"},        {range("0.0.0.0/8"), "reserved"},
      {range("192.0.0.0/24"), "reserved"},     {range("198.18.0.0/15"), "reserved"},
      {range("240.0.0.0/4"), "reserved"},      {range("::/96"), "reserved"},
      {range("168.63.129.16"), "reserved"},  // Azure's agent service.
  };
  const IpAddress plain = unwrapped(address);
  for (const auto& [block, kind] : special) {
    if (block.contains(plain)) return kind;
  }
  return std::ranges::count(own, plain) > 0 ? "gateway" : "";
}

std::vector<EgressRule> parse_rules(const std::vector<std::string>& texts) {
  std::vector<EgressRule> rules;
  for (const auto& text : texts) {
    if (auto rule = EgressRule::parse(text)) rules.push_back(std::move(*rule));
  }
  return rules;
}

bool any_covers(const std::vector<EgressRule>& rules, const EgressRule& rule) {
  return std::ranges::any_of(rules, [&](const EgressRule& listed) { return listed.covers(rule); });
}

Result<> EgressRestriction::judge_name(const std::string& name,
                                       std::optional<std::uint16_t> port) const {
  const auto excepts = [&](const EgressRule& rule) {
    return names(rule, name) && (!port || on_port(rule, *port));
  };
  if (std::ranges::any_of(except, excepts)) return {};
  for (const auto& rule : deny) {
    if (names(rule, name) && (!rule.port || rule.port == port)) return restricted_by(rule);
  }
  return {};
}

Result<> EgressRestriction::judge(const Destination& to) const {
  const auto is_for_it = [&](const EgressRule& rule) { return matches(rule, to); };
  const auto denying = std::ranges::find_if(deny, is_for_it);
  if (denying == deny.end() || std::ranges::any_of(except, is_for_it)) return {};
  return restricted_by(*denying);
}

bool EgressRestriction::has_rules_for_names() const {
  const auto is_name = [](const EgressRule& rule) { return !rule.range; };
  return std::ranges::any_of(deny, is_name) ||
         (!deny.empty() && std::ranges::any_of(except, is_name));
}

bool EgressRestriction::is_within(const EgressRestriction& other) const {
  const auto is_denied = [&](const EgressRule& rule) {
    return any_covers(deny, rule) || any_covers(deny, {.name = "*"});
  };
  return other.deny.empty() ||
         (std::ranges::all_of(other.deny, is_denied) &&
          std::ranges::all_of(except, std::bind_front(&any_covers, std::cref(other.except))));
}

Result<> EgressPolicy::judge_name(const std::string& name,
                                  std::optional<std::uint16_t> port) const {
  RETURN_IF_ERROR(restriction.judge_name(name, port));
  for (const auto& rule : deny) {
    if (names(rule, name) && (!rule.port || rule.port == port)) return denied_by(rule);
  }
  const auto opens = [&](const auto& rule) {
    return names(rule, name) && (!port || on_port(rule, *port));
  };
  if (public_by_default || std::ranges::any_of(allow, opens)) return {};
  return not_allowed(not_listed(allow), {name, port});
}

Result<> EgressPolicy::judge(const Destination& to, std::span<const IpAddress> own) const {
  RETURN_IF_ERROR(restriction.judge(to));
  for (const auto& rule : deny) {
    if (matches(rule, to)) return denied_by(rule);
  }
  const auto allowed = [&](auto test) {
    return std::ranges::any_of(allow, [&](const auto& rule) { return test(rule, to); });
  };
  const std::string address = to.address.text();
  if (const auto kind = special_kind(to.address, own); !kind.empty()) {
    if (allowed(&opens_special)) return {};
    return not_allowed(fmt::format("{} is a {} address", address, kind), {address, to.port});
  }
  if (public_by_default || allowed(&matches)) return {};
  return not_allowed(not_listed(allow), {to.name.empty() ? address : to.name, to.port});
}

bool EgressPolicy::has_rules_for_names() const {
  return restricts_names(*this) || restriction.has_rules_for_names();
}

Result<> EgressPolicy::judge_request(const HostPort& dialled, std::string_view authority) const {
  if (authority.empty()) {
    if (public_by_default || IpAddress::parse(dialled.host)) return {};
    return Error{Code::denied, "the request names no host", "Send a Host header."};
  }
  const HostPort wanted = HostPort::parse(authority).value_or(HostPort{});
  const auto address = IpAddress::parse(wanted.host);
  const auto name = address ? wanted.host : normal_host_name(wanted.host);
  if (!name) return Error{Code::denied, "that is not a host name", "Correct it."};

  const auto covers = [&](const EgressRule& rule) {
    return address ? rule.name == "*" || lists(rule, *address) : names(rule, *name);
  };
  for (const auto& rule : deny) {
    if (covers(rule) && (!rule.port || rule.port == dialled.port || rule.port == wanted.port))
      return denied_by(rule);
  }
  // An exception for an address is one for every site there.
  const auto dialled_address =
      IpAddress::parse(dialled.host == gateway_machine_name ? "127.0.0.1" : dialled.host);
  const auto excepts_it = [&](const EgressRule& rule) { return lists(rule, *dialled_address); };
  if (!dialled_address || std::ranges::none_of(restriction.except, excepts_it))
    RETURN_IF_ERROR(restriction.judge_name(*name, dialled.port));
  // Whatever the port, since through a proxy it is not the one that was dialled.
  if (public_by_default || *name == dialled.host || std::ranges::any_of(allow, covers)) return {};
  return not_allowed(not_listed(allow), {*name, wanted.port ? wanted.port : dialled.port});
}

// Such a server goes by the Host header alone, which is encrypted. Clients of databases often send
// no name, and those of HTTPS always do.
Result<> EgressPolicy::judge_nameless_tls(const HostPort& dialled) const {
  const auto address = IpAddress::parse(dialled.host);
  if (!address) {
    if (dialled.port != 443) return {};
    return Error{Code::denied, "its TLS handshake names no server",
                 "Have the client send one (SNI)."};
  }
  const auto opens = [&](const auto& rule) { return lists(rule, *address); };
  if (!restricts_names(*this) || std::ranges::any_of(allow, opens)) return {};
  return not_allowed("its TLS handshake names no server, and the profile has rules for names",
                     dialled);
}

bool matches(const EgressRule& rule, const Destination& to) {
  return on_port(rule, to.port) &&
         (names(rule, to.name) || lists(rule, to.address) || lists(rule, unwrapped(to.address)));
}

EgressPolicy unrestricted_egress() {
  EgressPolicy policy;
  for (const char* half : {"0.0.0.0/1", "128.0.0.0/1", "::/1", "8000::/1"})
    policy.allow.push_back(EgressRule::parse(half).value());
  return policy;
}

}  // namespace paddock
