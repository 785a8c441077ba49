#pragma once

// The headers that a sandbox's rules set on its requests. Pure.

#include "api/sandbox_types.h"
#include "net/address.h"

namespace paddock {

// Whether a rule may set that header to that value.
Result<> check_header(const std::string& name, std::string_view value);

// Of all the rules for that host. Those for its own name win over those with a star.
std::optional<StringMap> headers_for(const std::vector<HeaderRule>& rules, const HostPort& to);

Strings secrets_named_in(std::string_view value);
// `secrets` has the value of each of those.
std::string with_secrets(std::string_view value, const StringMap& secrets);

}  // namespace paddock
