#pragma once

#include <stop_token>

#include "sandboxes/lifecycle.h"
#include "wire/rpc.h"

namespace paddock {

// One use of a running sandbox.
class Visit {
 public:
  explicit Visit(SandboxPtr sandbox) : sandbox_(std::move(sandbox)), link_(sandbox_->link) {}

  [[nodiscard]] const SandboxPtr& sandbox() const { return sandbox_; }

  template <class Request>
  Task<Result<typename Request::Reply>> ask(Request request, wire::CallOptions options = {}) const {
    return wire::call(link_->open(), std::move(request), std::move(options));
  }

 private:
  SandboxPtr sandbox_;
  std::shared_ptr<wire::Mux> link_;
};

// The parts that make up sandboxes, and the way into one.
struct Sandboxes {
  Sandboxes(Store& store, Host& local_host, Traits host_traits, Profiles all_profiles);

  // Finds the sandbox and brings it up if need be.
  Task<Result<Visit>> enter(Caller caller, std::string reference, std::stop_token stop);

  Host& host;
  const Traits traits;
  const Profiles profiles;
  Dialler dialler;
  Registry registry;
  Lifecycle lifecycle;
};

// Waits until the sandbox is no longer starting, the deadline, or a stop.
Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress = {});

}  // namespace paddock
