#pragma once

#include "api/transfers.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// How the files of `sandbox` differ from its checkpoint `against`, from the sandbox of that name,
// or, if it is empty, from the moment when it was forked or created. No sandbox is woken.
// `how` gives the path and whether content is wanted.
Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how, std::stop_token stop);

// Makes the wanted path a plain absolute one, if there is any.
Result<> make_absolute(const Profiles& profiles, const SandboxRecord& record,
                       WantedChanges& wanted);

// As `Host::export_changes`.
Task<Result<>> export_changes(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              WantedChanges wanted, wire::EventSink sink, std::stop_token stop);

// Counts the changes of the upload's folder from now. With `as_origin`, so does a diff.
Task<Result<>> remember_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload,
                               bool as_origin);

// The folder whose changes the caller wants, and in `before` the snapshot that they count from.
Result<DiffSpec> plan_export(const SandboxRecord& record, const WantedChanges& wanted);

// Snapshots, and so all exchanges with the caller's folder, leave out volumes and mounted folders.
// This gives those below the absolute `folder`, by their paths from there.
Strings mounts_below(const SandboxRecord& record, const std::string& folder);

// Fails if the absolute `folder` itself lies in one.
Result<> expect_on_own_disk(const SandboxRecord& record, const std::string& folder);

// Of its files as they are now.
Task<Result<SnapshotId>> snapshot_now(Sandboxes& sandboxes, SandboxPtr sandbox, InstancePins& pins,
                                      std::stop_token stop);

// Adds the upload to the record, in place of those that it outdates.
Task<Result<>> record_upload(Sandboxes& sandboxes, const SandboxLock& lock, SandboxRecord record,
                             Upload upload);

}  // namespace paddock
