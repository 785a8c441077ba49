#pragma once

#include <list>

#include "accounts/accounts.h"
#include "fake_host.h"
#include "sandboxes/creation.h"
#include "support.h"

namespace paddock {

// The real `Sandboxes` with its database and its background work, on a `FakeHost`.
class FakeGateway {
 public:
  // Runs a test with a gateway that has started.
  static void run(const std::function<Task<>(FakeGateway&)>& test, std::size_t warm_count = 0);

  // The gateway dies where it stands, and another starts on its database.
  Task<> restart();

  [[nodiscard]] Sandboxes& sandboxes() { return *processes_.back().sandboxes; }
  [[nodiscard]] FakeHost& host() { return processes_.back().host; }

  Task<Result<SandboxPtr>> create(std::string name, SandboxOptions options = {});
  Task<Result<>> wake(std::string name);
  Task<Result<>> hibernate(std::string name, Status status, Keep keep);
  Task<Result<>> remove(std::string name);

  // Null if there is none.
  SandboxPtr find(const std::string& name);
  Status status_of(const std::string& name);
  FakeInstance& instance_of(const std::string& name);

  // Whether the condition comes to hold within ten real seconds. Meanwhile the clock skips by
  // `step` at every look.
  static Task<bool> eventually(std::function<bool()> condition, Clock::duration step = {});

  const Caller caller{default_workspace, "someone", Scope::full};
  FakeInstances instances;

 private:
  // Those that have died stay, since their tasks still wait in them.
  struct Process {
    explicit Process(FakeInstances& instances) : host(instances) {}

    FakeHost host;
    std::unique_ptr<Store> store;
    std::unique_ptr<Accounts> accounts;
    std::unique_ptr<Sandboxes> sandboxes;
  };

  explicit FakeGateway(std::size_t warm_count) : warm_count_(warm_count) {}

  [[nodiscard]] std::string next_database() const;
  Task<> start();
  Task<> halt();
  Task<> run_test(std::function<Task<>(FakeGateway&)> test);

  TempDir folder_;
  std::size_t warm_count_;
  std::list<Process> processes_;
};

}  // namespace paddock
