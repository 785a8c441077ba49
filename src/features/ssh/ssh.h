#pragma once

#include "accounts/keyring.h"
#include "api/ssh.h"
#include "os/process.h"
#include "sandboxes/sandboxes.h"

// Real OpenSSH, with no open port: each connection is an `sshd -i` on a channel of the guest's
// stream.
namespace paddock {

// Makes the sandbox's keys at their first use.
Task<Result<SshAccess>> ssh_access(Sandboxes& sandboxes, const Keyring& keyring,
                                   SandboxPtr sandbox);

// A connection to a new sshd, which admits only that key.
Task<Result<std::shared_ptr<Stream>>> connect_to_sshd(Sandboxes& sandboxes, const Keyring& keyring,
                                                      const SandboxHandle& handle);

}  // namespace paddock
