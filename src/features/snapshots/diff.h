#pragma once

#include "api/transfers.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// How the files of `sandbox` differ from its checkpoint `against`, from the sandbox of that name,
// or, if it is empty, from the moment when it was forked or created. No sandbox is woken.
// `how` gives the path and whether content is wanted.
Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how, std::stop_token stop);

// As `Host::export_changes`.
Task<Result<>> export_changes(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              WantedChanges wanted, wire::EventSink sink, std::stop_token stop);

// Counts the changes of the upload's folder from now. With `as_origin`, so does a diff.
Task<Result<>> remember_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload,
                               bool as_origin);

}  // namespace paddock
