#pragma once

#include <stop_token>

#include "sandboxes/images.h"
#include "sandboxes/lifecycle.h"
#include "sandboxes/memory_pressure.h"
#include "sandboxes/receipts.h"
#include "sandboxes/warm_pool.h"
#include "wire/rpc.h"

namespace paddock {

// One use of a sandbox. While it lasts, the sandbox is not idle.
class Visit {
 public:
  explicit Visit(SandboxPtr sandbox);
  Visit(Visit&&) = default;
  Visit& operator=(Visit&&) = delete;
  ~Visit();

  [[nodiscard]] const SandboxPtr& sandbox() const { return sandbox_; }

  // Another use, over the same link.
  [[nodiscard]] Visit again() const {
    Visit twin(sandbox_);
    twin.link_ = link_;
    return twin;
  }

  // Only after `Sandboxes::enter`.
  [[nodiscard]] std::shared_ptr<wire::Channel> open() const { return link_->open(); }
  template <class Request>
  Task<Result<typename Request::Reply>> ask(Request request, wire::CallOptions options = {}) const {
    return wire::call(open(), std::move(request), std::move(options));
  }

 private:
  friend struct Sandboxes;
  SandboxPtr sandbox_;
  Link link_;
};

// The parts that make up sandboxes, and the way into one.
struct Sandboxes {
  Sandboxes(Store& store, Host& own_host, Traits own_traits, Profiles all_profiles,
            std::size_t warm_count);

  // Finds the sandbox, and gives it a while to finish starting.
  Task<Result<Visit>> use(Caller caller, std::string reference, std::stop_token stop);
  // Also wakes it, so that its guest can be asked.
  Task<Result<Visit>> enter(Caller caller, std::string reference, std::stop_token stop,
                            bool even_if_stopped = false);
  Task<Result<Visit>> enter(SandboxPtr sandbox, std::stop_token stop, bool even_if_stopped = false);

  // Changes the sandbox's record, in its turn.
  Task<Result<>> amend(SandboxPtr sandbox, std::function<Result<>(SandboxRecord&)> change);

  // Asks its host, or in a container its guest.
  Task<Result<Statistics>> statistics(SandboxPtr sandbox);
  [[nodiscard]] const Traits& traits_of(const SandboxRecord& record) const {
    return hosts.traits_of(record);
  }

  void replace_profiles(Profiles newer);

  Hosts hosts;
  Profiles profiles;  // A reload replaces them, so no reference into them may span a suspension.
  std::map<std::string, WorkspaceDefaults> workspace_defaults;
  GuestLinks links;
  Registry registry;
  Inventory inventory;
  WarmPool warm_pool;
  Images images;
  Lifecycle lifecycle;
  MemoryPressure memory{registry, hosts, lifecycle, profiles};
  Receipts receipts{registry};
  Workers workers{1};  // For long computations.
};

// Waits until the sandbox is no longer starting, the deadline, or a stop.
Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress = {});

}  // namespace paddock
