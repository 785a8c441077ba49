#pragma once

// A holder is a CRIU that has read a dump's memory, and forks for each restore. The restored
// processes thus share its pages copy-on-write, and do not depend on it. criu/holder.h has the
// protocol. Every call blocks.

#include <stop_token>

#include "hosts/local/cgroup.h"

namespace paddock {

class MemoryHolder {
 public:
  struct Load {
    std::string dump;
    Cgroup cgroup;  // It is charged for the pages.
    std::stop_token stop;
  };

  // A CRIU that waits for its request, as `criu swrk` does.
  struct Restorer {
    Child criu;
    std::int64_t shared_bytes = 0;
  };

  struct Fork {
    std::string dump;
    Strings environment;
    const Fd& ours;  // The two ends of its socket. The second is closed here.
    Fd theirs;
    int output = -1;
    int mounts = -1;  // Its mount namespace.
    std::vector<Fd> cgroup;
    std::stop_token stop;
  };

  static Result<MemoryHolder> load(const std::string& program, const Load& what);
  // One that shares with this all the pages that their dumps have in common.
  Result<MemoryHolder> derive(const Load& what) const;
  // The dump may be another than the holder's. Pages that differ are then the restore's own.
  Result<Restorer> fork_restorer(Fork how) const;

  // For a dump: its /proc/PID/pagemap, and the list of what it holds where. Empty if it has ended.
  [[nodiscard]] std::vector<Fd> open_frames() const;
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] bool has_ended() const;

  MemoryHolder(MemoryHolder&&) = default;
  MemoryHolder& operator=(MemoryHolder&&) = delete;
  // Returns once its memory is free.
  ~MemoryHolder();

 private:
  MemoryHolder(Child process, Fd socket)
      : process_(std::move(process)), socket_(std::move(socket)) {}
  static Result<MemoryHolder> await_load(Child process, Fd socket, const Load& what);
  Result<Child> fork(Fork& how) const;

  Child process_;
  Fd socket_;
  Fd extents_;
  std::int64_t bytes_ = 0;
};

}  // namespace paddock
