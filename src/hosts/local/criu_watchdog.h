#pragma once

// A CRIU that is simply killed in a dump may take the sandbox's processes along, and one that is
// left alone may wait for ever, as it does for a sandbox that was killed meanwhile.

#include "os/process.h"

namespace paddock {

// Makes its next write fail, so that it lets the sandbox go by itself, and kills it if it has not
// ended five seconds later. It must ignore SIGXFSZ. Blocks.
void abort_dump(const Child& criu);

// A process that calls `abort_dump` if the operator dies. It ends with this object.
//
// CRIU must lead a process group, which is killed in either case. As it probes the kernel it forks
// children that sleep until it ends them, and one that it leaves behind would hold the host's lock.
class CriuWatchdog {
 public:
  explicit CriuWatchdog(const Child& criu);
  CriuWatchdog(const CriuWatchdog&) = delete;
  CriuWatchdog& operator=(const CriuWatchdog&) = delete;
  ~CriuWatchdog();

 private:
  pid_t criu_;
  pid_t id_ = -1;
};

}  // namespace paddock
