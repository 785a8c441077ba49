#pragma once

#include "egress/dialler.h"
#include "sandboxes/profile.h"
#include "sandboxes/registry.h"

namespace paddock {

struct NewSandbox {
  std::string name;
  std::string profile;
  std::string size;
  std::string image;
  StringMap labels;
};

// Moves sandboxes between statuses. Each intent is in the database before the host acts on it.
class Lifecycle {
 public:
  Lifecycle(Registry& registry, Host& host, Dialler& dialler, const Profiles& profiles)
      : registry_(registry), host_(host), dialler_(dialler), profiles_(profiles) {}

  // At start-up: makes the records and the host agree.
  Task<Result<>> recover();

  // Returns when commands can run, or at once if the image must be built first.
  Task<Result<SandboxPtr>> create(Caller caller, NewSandbox request);
  // Returns when the sandbox is running and its guest is linked.
  Task<Result<>> make_ready(SandboxPtr sandbox);
  Task<Result<>> remove(SandboxPtr sandbox);

  // What the sandbox's next user must be told. It is handed out once.
  Task<std::string> take_notice(SandboxPtr sandbox);

 private:
  [[nodiscard]] Result<SandboxRecord> plan(const Caller& caller, NewSandbox request) const;
  Task<> build_then_provision(SandboxPtr sandbox);
  Task<> watch(SandboxPtr sandbox, std::shared_ptr<wire::Mux> link);
  Task<> relink(SandboxPtr sandbox);

  // The caller of these holds the sandbox's transition.
  Task<Result<>> provision(SandboxPtr sandbox, Image image);
  Task<Result<>> boot(SandboxPtr sandbox, SandboxRecord record);
  Task<Result<>> link(SandboxPtr sandbox, SandboxRecord record);
  Task<Result<>> link_or_mourn(SandboxPtr sandbox);
  Task<Result<>> mourn(SandboxPtr sandbox);
  Task<Result<>> destroy(SandboxPtr sandbox);

  Registry& registry_;
  Host& host_;
  Dialler& dialler_;
  const Profiles& profiles_;
};

// Why a sandbox in this status cannot do work.
Error not_ready(const Sandbox& sandbox);

}  // namespace paddock
