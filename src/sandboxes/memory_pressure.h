#pragma once

#include <map>

#include "sandboxes/lifecycle.h"

namespace paddock {

// Frees a host's memory by putting the sandboxes to sleep that have been idle for longest. One that
// is in use, held, working in the background or set never to sleep is left alone.
class MemoryPressure {
 public:
  MemoryPressure(const Registry& registry, Hosts& hosts, Lifecycle& lifecycle,
                 const Profiles& profiles)
      : registry_(registry), hosts_(hosts), lifecycle_(lifecycle), profiles_(profiles) {}

  // For ever: keeps room for the sandboxes that run to grow into.
  Task<> watch();

  // Whether that much is free in the end. If it cannot be, nothing is put to sleep for it.
  Task<bool> make_room(std::string host_key, std::int64_t bytes);

  // As it was a moment ago.
  [[nodiscard]] const Capacity& local_capacity() const { return local_capacity_; }

 private:
  struct Idle {
    SandboxPtr sandbox;
    std::int64_t bytes = 0;
  };

  [[nodiscard]] bool may_sleep(const Sandbox& sandbox) const;
  Task<std::vector<Idle>> find_idle(std::string host_key);
  Task<std::int64_t> free_bytes(std::string host_key);
  Task<bool> put_to_sleep(SandboxPtr sandbox);
  Task<> relieve(std::string host_key);

  const Registry& registry_;
  Hosts& hosts_;
  Lifecycle& lifecycle_;
  const Profiles& profiles_;
  Capacity local_capacity_;
  std::map<std::string, Semaphore> freeing_;  // By host.
  std::set<std::string> relieving_;
};

}  // namespace paddock
