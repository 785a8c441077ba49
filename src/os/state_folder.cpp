#include "os/state_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "os/process.h"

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

}  // namespace paddock
