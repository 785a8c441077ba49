#pragma once

// Which connections may leave a sandbox. Pure functions.

#include <span>
#include <vector>

#include "base/result.h"
#include "net/address.h"

namespace paddock {

// In a sandbox, this name means the loopback address of the gateway's machine.
inline constexpr std::string_view gateway_machine_name = "host.paddock.internal";

// NAME, *.NAME, *, ADDRESS or ADDRESS/BITS, each with an optional :PORT.
struct EgressRule {
  std::string text;
  std::string name;
  std::optional<IpRange> range;
  std::optional<std::uint16_t> port;
  bool is_sandboxs_own = false;  // And not its profile's.

  static Result<EgressRule> parse(std::string_view text);

  // Whether it stands for all that `other` does. No name stands for an address, and neither does a
  // range of all addresses for one that is not public.
  [[nodiscard]] bool covers(const EgressRule& other) const;
};

// A name in its one spelling, or nothing if it is no valid host name.
std::optional<std::string> normal_host_name(std::string_view name);

// What kind of special address this is, such as "private"; empty for a public one.
std::string_view special_kind(const IpAddress& address, std::span<const IpAddress> own);

struct Destination {
  std::string name;  // Empty when an address was dialled.
  IpAddress address;
  std::uint16_t port = 0;
};

bool matches(const EgressRule& rule, const Destination& to);

// Leaves out a text that is no rule.
std::vector<EgressRule> parse_rules(const std::vector<std::string>& texts);
bool any_covers(const std::vector<EgressRule>& rules, const EgressRule& rule);

// What one sandbox has closed, of all that its profile leaves open.
struct EgressRestriction {
  std::vector<EgressRule> deny;
  std::vector<EgressRule> except;

  // As those of `EgressPolicy`.
  [[nodiscard]] Result<> judge_name(const std::string& name,
                                    std::optional<std::uint16_t> port) const;
  [[nodiscard]] Result<> judge(const Destination& to) const;
  [[nodiscard]] bool has_rules_for_names() const;
  // Whether this one surely closes all that `other` does.
  [[nodiscard]] bool is_within(const EgressRestriction& other) const;
};

struct EgressPolicy {
  std::vector<EgressRule> allow;
  std::vector<EgressRule> deny;
  bool public_by_default = true;
  EgressRestriction restriction;

  // Before DNS, so that a name that cannot be dialled is never sent to a resolver. Without a port:
  // whether any port could be.
  [[nodiscard]] Result<> judge_name(const std::string& name,
                                    std::optional<std::uint16_t> port) const;

  // After DNS. `deny` wins. A special address is opened only by a rule that lists it, because
  // whoever owns a name decides what it resolves to.
  [[nodiscard]] Result<> judge(const Destination& to, std::span<const IpAddress> own) const;

  // One address may serve many sites, and a client says which one it wants. These judge that, for
  // a connection that was let through to `dialled`.
  [[nodiscard]] bool has_rules_for_names() const;
  // `authority` is HOST or HOST:PORT as the client wrote it. Empty for a request that has none.
  [[nodiscard]] Result<> judge_request(const HostPort& dialled, std::string_view authority) const;
  [[nodiscard]] Result<> judge_nameless_tls(const HostPort& dialled) const;
};

// Allows every address, private ones too. Only for a URL that stands in the settings file.
EgressPolicy unrestricted_egress();

}  // namespace paddock
