#pragma once

#include "access/keyring.h"
#include "base/process.h"
#include "sandboxes/sandboxes.h"

// Real OpenSSH, with no open port: each connection is an `sshd -i` on a channel of the guest's
// stream.
namespace paddock {

struct SshAccess {
  std::string private_key;
  std::string host_key;  // Public, as in known_hosts.
};

// Makes the sandbox's keys at their first use.
Task<Result<SshAccess>> ssh_access(Sandboxes& sandboxes, const Keyring& keyring,
                                   SandboxPtr sandbox);

// A connection to a new sshd, which admits only that key.
Task<Result<std::shared_ptr<Stream>>> connect_to_sshd(Sandboxes& sandboxes, const Keyring& keyring,
                                                      const Visit& visit);

// A client that sends this variable gets neither the profile's workdir nor its wrapper.
inline constexpr auto ssh_host_variable = "PADDOCK_HOST";

// Where `paddock ssh-proxy` leaves the keys for ssh, below the user's home.
inline constexpr auto ssh_key_folder = ".config/paddock/ssh";

// The options with which ssh reaches any sandbox, as NAME=VALUE. `proxy` runs `paddock ssh-proxy`.
Strings ssh_options(std::string_view proxy = "paddock ssh-proxy");

std::string ssh_command(const std::string& sandbox_id, const std::string& user);

}  // namespace paddock
