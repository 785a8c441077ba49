#include "gateway/state_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "hosts/local/host_folder.h"

namespace paddock {

StateFolder::StateFolder(const std::string& path)
    : path_(std::filesystem::absolute(
                path.empty() ? environment_variable("PADDOCK_STATE_DIR", "/var/lib/paddock") : path)
                .lexically_normal()) {
  if (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

Result<> StateFolder::create() const { return make_folder(path_); }

// A POSIX lock, because it names its holder and the operator does not inherit it.
Result<Fd> StateFolder::lock() const {
  auto file = open_file(lock_file(), O_RDWR | O_CREAT | O_NOFOLLOW);
  struct flock whole{.l_type = F_WRLCK};
  if (!file || ::fcntl(file->get(), F_SETLK, &whole) == 0) return file;
  return Error{Code::conflict,
               fmt::format("another gateway (process {}) is already using {}", holder(), path_),
               "Stop it, or give this one its own --state-dir."};
}

pid_t StateFolder::holder() const {
  const auto file = open_file(lock_file(), O_RDONLY);
  struct flock whole{.l_type = F_WRLCK};
  const bool held = file && ::fcntl(file->get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  return held ? whole.l_pid : 0;
}

Result<> StateFolder::stop_gateway() const {
  const pid_t pid = holder();
  const Fd process = open_pidfd(pid);
  if (!process || holder() != pid) return {};
  for (const int signal : {SIGTERM, SIGKILL}) {
    send_signal(process, signal);
    if (wait_readable(process, after(10s))) return {};
  }
  return Error{Code::conflict, fmt::format("the gateway (process {}) does not end", pid),
               "Try again."};
}

Result<> StateFolder::erase() const {
  if (!exists(lock_file())) {
    if (list_folder(path_).empty()) return {};
    return Error{Code::invalid_argument, path_ + " is not a gateway's state folder",
                 "Check --state-dir. Nothing was removed."};
  }
  if (auto layout = read_host_layout(host()); !layout) return layout.error();
  if (auto stopped = stop_gateway(); !stopped) return stopped;
  const auto held = lock();
  if (!held) return held.error();

  if (auto erased = erase_host_folder(host()); !erased) return erased;
  remove_drafts(path_);
  for (const auto& entry : {gateway(), restoring(), socket(), backup_socket(), token(), vault_key(),
                            url(), log(), lock_file()}) {
    if (auto removed = remove_tree(entry); !removed) return removed;
  }
  ::rmdir(path_.c_str());
  return {};
}

}  // namespace paddock
