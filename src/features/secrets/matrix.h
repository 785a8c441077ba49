#pragma once

#include <array>
#include <map>

#include "api/secret_policy.h"
#include "base/text.h"
#include "os/process.h"

// When, and by which way, a secret may travel. Pure.
namespace paddock {

// The decision table. Every delivery is asked here.
Result<> judge_delivery(const SecretPolicy& policy, SecretPhase phase, SecretMode mode);

// A secret's host is NAME, *.NAME or an address, with a :PORT unless that is 443.
Result<std::string> normal_secret_host(std::string_view text);
bool is_secret_host(const Strings& hosts, std::string_view host, std::uint16_t port);

// The name of a provider's key or a git token, which is managed even if the vault lacks it.
bool is_well_known_secret(std::string_view name);

}  // namespace paddock
