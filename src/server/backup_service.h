#pragma once

// The running gateway's part in a backup, for root alone.
//
// For each connection it takes a snapshot of every local sandbox, and writes a database that refers
// to those, with the artifacts, to the folder `backup` in its own. It answers with one line of
// JSON: "machines", which must be archived with that folder, or else "error". It keeps all of them
// until the connection ends, and sends back any byte that comes, to show that it still does.

#include "accounts/audit.h"
#include "features/links/artifacts.h"
#include "store/store.h"

namespace paddock {

inline constexpr auto backup_folder_name = "backup";

struct BackupSources {
  Store& store;
  Sandboxes& sandboxes;
  Artifacts& artifacts;
  Audit& audit;
};

// For ever, one connection at a time. `folder` is the gateway's.
Task<> serve_backups(Fd listener, BackupSources sources, std::string folder);

}  // namespace paddock
