#pragma once

#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace paddock {

// Everything that one gateway keeps.
//
//   paddock.lock   held while it runs, and the mark of a state folder
//   paddock.sock   its Unix socket
//   backup.sock    where root asks it for snapshots to back up
//   folders.sock   where users hand the operator the folders that they mount
//   admin.token    the first API key
//   vault.key      what the secrets in the database are encrypted with
//   url            where it last listened
//   gateway.log    its log, when another command started it
//   gateway/       the database; owned by the unprivileged gateway
//   host/          disks and the rest of the local host; owned by root
//   restoring/     a backup, until all of it is unpacked
class StateFolder {
 public:
  // Without a path: $PADDOCK_STATE_DIR, or /var/lib/paddock.
  explicit StateFolder(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string lock_file() const { return path_ + "/paddock.lock"; }
  [[nodiscard]] std::string socket() const { return path_ + "/paddock.sock"; }
  [[nodiscard]] std::string backup_socket() const { return path_ + "/backup.sock"; }
  [[nodiscard]] std::string folders_socket() const { return path_ + "/folders.sock"; }
  [[nodiscard]] std::string token() const { return path_ + "/admin.token"; }
  [[nodiscard]] std::string vault_key() const { return path_ + "/vault.key"; }
  [[nodiscard]] std::string url() const { return path_ + "/url"; }
  [[nodiscard]] std::string log() const { return path_ + "/gateway.log"; }
  [[nodiscard]] std::string gateway() const { return path_ + "/gateway"; }
  [[nodiscard]] std::string host() const { return path_ + "/host"; }
  [[nodiscard]] std::string restoring() const { return path_ + "/restoring"; }

  Result<> create() const;
  // Held until the descriptor is closed. Fails with `conflict` while a gateway runs.
  [[nodiscard]] Result<Fd> lock() const;
  // Ends the running gateway, if there is one, and waits until it has gone.
  Result<> stop_gateway() const;

 private:
  [[nodiscard]] pid_t holder() const;

  std::string path_;
};

}  // namespace paddock
