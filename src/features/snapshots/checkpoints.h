#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

Result<Checkpoint> find_checkpoint(const SandboxRecord& record, const std::string& name);

// Makes the record's instance as that copy, and starts it.
Task<Result<GuestConnection>> launch_copy(Sandboxes& sandboxes, SandboxRecord record,
                                          CopySpec copy);

Task<Result<Checkpoint>> create_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                           std::string name, std::optional<bool> memory,
                                           std::stop_token stop);
// The copy takes the sandbox's place only once it runs, so a failure changes nothing.
Task<Result<Checkpoint>> restore_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                            std::string name, std::optional<bool> memory,
                                            std::stop_token stop);
Task<Result<Checkpoint>> delete_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                           std::string name, std::stop_token stop);

}  // namespace paddock
