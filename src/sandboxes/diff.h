#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// How the files of `sandbox` differ from its checkpoint `against`, from the sandbox of that name,
// or, if it is empty, from the moment when it was forked or created. No sandbox is woken.
// `how` gives the path and whether content is wanted.
Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how, std::stop_token stop);

// Which changes a caller wants back.
struct WantedChanges {
  std::string path;          // If empty: where `source`, or the only folder, was uploaded to.
  std::string source;        // The caller's folder.
  bool same_source = false;  // Refuse a folder that was not uploaded, if another was.
  std::string against;       // As for a diff, but the default is the upload if there was one.
};

// As `Host::export_changes`.
Task<Result<>> export_changes(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              WantedChanges wanted, wire::EventSink sink, std::stop_token stop);

// Counts the changes of the upload's folder from now. With `as_origin`, so does a diff.
Task<Result<>> remember_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload,
                               bool as_origin);

}  // namespace paddock
