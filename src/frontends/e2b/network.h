#pragma once

// E2B's network settings as a restriction and header rules, and back. Pure.

#include "api/sandbox_types.h"

namespace paddock::e2b {

struct Egress {
  Restriction restriction;
  std::vector<HeaderRule> header_rules;
};

// From the object `network`, and the value of allow_internet_access.
Result<Egress> egress_from(const json::value& network, std::optional<bool> internet);
// With allowOut, denyOut and rules, as far as there are any.
json::object network_of(const Egress& egress);
bool denies_internet(const Restriction& restriction);

}  // namespace paddock::e2b
