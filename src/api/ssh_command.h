#pragma once

#include "base/text.h"

namespace paddock {

// A client that sends this variable gets neither the profile's workdir nor its wrapper.
inline constexpr auto ssh_host_variable = "PADDOCK_HOST";

// Where `paddock ssh-proxy` leaves the keys for ssh, below the user's home.
inline constexpr auto ssh_key_folder = ".config/paddock/ssh";

// The options with which ssh reaches any sandbox, as NAME=VALUE. `proxy` runs `paddock ssh-proxy`.
Strings ssh_options(std::string_view proxy = "paddock ssh-proxy");

std::string ssh_command(const std::string& sandbox_id, const std::string& user);

}  // namespace paddock
