#pragma once

#include <stop_token>

#include "sandboxes/images.h"
#include "sandboxes/lifecycle.h"
#include "sandboxes/memory_pressure.h"
#include "sandboxes/warm_pool.h"
#include "wire/rpc.h"

namespace paddock {

// One use of a sandbox. While it lasts, the sandbox is not idle.
class SandboxHandle {
 public:
  explicit SandboxHandle(SandboxPtr sandbox);
  SandboxHandle(SandboxHandle&&) = default;
  SandboxHandle& operator=(SandboxHandle&&) = delete;
  ~SandboxHandle();

  [[nodiscard]] const SandboxPtr& sandbox() const { return sandbox_; }

  // Another use, over the same link.
  [[nodiscard]] SandboxHandle again() const {
    SandboxHandle twin(sandbox_);
    twin.guest_ = guest_;
    return twin;
  }

  // Only after `Sandboxes::acquire_running`.
  [[nodiscard]] std::shared_ptr<wire::Channel> open() const { return guest_->open(); }
  template <class Request>
  Task<Result<typename Request::Reply>> ask(Request request, wire::CallOptions options = {}) const {
    return wire::call(open(), std::move(request), std::move(options));
  }

 private:
  friend struct Sandboxes;
  SandboxPtr sandbox_;
  GuestConnection guest_;
};

// The parts that make up sandboxes, and the way into one.
struct Sandboxes {
  Sandboxes(Store& store, Host& own_host, HostCapabilities own_capabilities, Profiles all_profiles,
            std::size_t warm_count);

  // Finds the sandbox, and gives it a while to finish starting.
  Task<Result<SandboxHandle>> acquire(Caller caller, std::string reference, std::stop_token stop);
  // Also wakes it, so that its guest can be asked.
  Task<Result<SandboxHandle>> acquire_running(Caller caller, std::string reference,
                                              std::stop_token stop,
                                              IfStopped if_stopped = IfStopped::refuse);
  Task<Result<SandboxHandle>> acquire_running(SandboxPtr sandbox, std::stop_token stop,
                                              IfStopped if_stopped = IfStopped::refuse);

  // Changes the sandbox's record, under its lock.
  Task<Result<>> amend(SandboxPtr sandbox, std::function<Result<>(SandboxRecord&)> change);

  // Asks its host, or in a container its guest. Announces the limits that it has hit since.
  Task<Result<Statistics>> statistics(SandboxPtr sandbox);
  [[nodiscard]] const HostCapabilities& capabilities_of(const SandboxRecord& record) const {
    return hosts.capabilities_of(record);
  }

  void replace_profiles(Profiles newer);

  Hosts hosts;
  Profiles profiles;  // A reload replaces them, so no reference into them may span a suspension.
  std::map<std::string, WorkspaceDefaults> workspace_defaults;
  Registry registry;
  GuestConnections guests;
  InstanceCollector collector;
  WarmPool warm_pool;
  Images images;
  Volumes volumes;
  Lifecycle lifecycle;
  MemoryPressure memory{registry, hosts, lifecycle, profiles};

 private:
  Task<Result<Statistics>> measure(SandboxPtr sandbox);
};

// Waits until the sandbox is no longer starting, the deadline, or a stop.
Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress = {});

}  // namespace paddock
