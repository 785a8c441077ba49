// Random operations, failures of the host and crashes of the gateway, against a model of what
// callers were told.

#include <random>

#include "fake_gateway.h"
#include "features/snapshots/checkpoints.h"
#include "features/snapshots/forks.h"

namespace paddock {
namespace {

class RandomHistory {
 public:
  RandomHistory(FakeGateway& gateway, unsigned seed)
      : gateway_(gateway), random_(seed), faults_(seed) {}

  Task<> run() {
    for (int step = 0; step < 60 && !testing::Test::HasFailure(); ++step) {
      const std::string name(1, static_cast<char>('a' + (random_() % 4)));
      gateway_.host().fault = [this](std::string_view) { return next_fault(); };
      const auto acknowledged = std::make_shared<std::optional<bool>>();
      spawn(note_outcome(any_operation(name), acknowledged));
      EXPECT_TRUE(co_await FakeGateway::eventually(
          [&] { return *acknowledged || gateway_.host().crashed(); }));
      gateway_.host().fault = [](std::string_view) { return Fault::none; };
      // A crashed gateway still writes to the database that it leaves behind. Nobody hears of that.
      const bool was_acknowledged = acknowledged->value_or(false);
      if (gateway_.host().crashed() || random_() % 20 == 0) co_await gateway_.restart();
      co_await check(was_acknowledged);
    }
    for (const auto& entry : told_) EXPECT_EQ(outcome(co_await gateway_.remove(entry.first)), "ok");
    co_await gateway_.restart();
    EXPECT_THAT(keys_of(gateway_.instances), testing::IsEmpty());
  }

 private:
  struct Content {
    int disk = 0;
    std::optional<int> checkpoint;

    bool operator==(const Content&) const = default;
  };
  using Model = std::map<std::string, Content>;

  Fault next_fault() {
    const auto roll = faults_() % 40;
    return roll < 4 ? static_cast<Fault>(roll) : Fault::none;
  }

  static Task<> note_outcome(Task<bool> operation,
                             std::shared_ptr<std::optional<bool>> acknowledged) {
    *acknowledged = co_await std::move(operation);
  }

  template <class T>
  static Task<bool> succeeds(Task<Result<T>> task) {
    co_return (co_await std::move(task)).has_value();
  }

  // Also sets `intended_` to what holds if it succeeds.
  Task<bool> any_operation(const std::string& name) {
    Sandboxes& sandboxes = gateway_.sandboxes();
    const SandboxPtr sandbox = gateway_.find(name);
    intended_ = told_;
    Content& content = intended_[name];
    if (!sandbox && (told_.empty() || random_() % 2 == 0)) return succeeds(gateway_.create(name));
    if (!sandbox) {
      const auto& [parent, inherited] = *told_.begin();
      content.disk = inherited.disk;
      return succeeds(
          fork_sandbox(sandboxes, gateway_.caller, gateway_.find(parent), {{{.name = name}}}, {}));
    }
    switch (random_() % 7) {
      case 0:
        intended_.erase(name);
        return succeeds(gateway_.remove(name));
      case 1:
        return succeeds(gateway_.hibernate(name, Status::stopped,
                                           random_() % 2 == 0 ? Keep::files : Keep::memory));
      case 2:
        if (content.checkpoint) {
          content.checkpoint.reset();
          return succeeds(delete_checkpoint(sandboxes, sandbox, "kept", {}));
        }
        content.checkpoint = content.disk;
        return succeeds(create_checkpoint(sandboxes, sandbox, "kept", std::nullopt, {}));
      case 3:
        content.disk = content.checkpoint.value_or(content.disk);
        return succeeds(restore_checkpoint(sandboxes, sandbox, "kept", std::nullopt, {}));
      case 4:
        gateway_.instance_of(name).end_processes();
        return wire::ready(true);
      default:
        return write(name, content.disk = ++writes_);
    }
  }

  Task<bool> write(std::string name, int value) {
    const bool awake =
        (co_await gateway_.wake(name)).has_value() && gateway_.instance_of(name).running;
    if (awake) gateway_.instance_of(name).disk = value;
    co_return awake;
  }

  // What was acknowledged holds. Any other operation has happened whole, or not at all.
  Task<> check(bool acknowledged) {
    Model found;
    for (const auto& sandbox : gateway_.sandboxes().registry.all()) {
      const auto lock = co_await SandboxLock::acquire_eventually(sandbox);
      const SandboxRecord& record = lock.record();
      EXPECT_EQ(outcome(expect_settled(*sandbox)), "ok");
      Content& content = found[record.name];
      content.disk = gateway_.instances.at(record.instance).disk;
      for (const Checkpoint& checkpoint : record.checkpoints) {
        const FakeInstance& snapshot = gateway_.instances.at(checkpoint.snapshot);
        content.checkpoint = snapshot.disk;
        EXPECT_EQ(snapshot.has_saved_memory, checkpoint.memory);
      }
    }
    const Model& unless_lost = acknowledged ? intended_ : told_;
    EXPECT_THAT(found, testing::AnyOf(intended_, unless_lost));
    told_ = found;
  }

  FakeGateway& gateway_;
  std::mt19937 random_;
  std::mt19937 faults_;
  Model told_;
  Model intended_;
  int writes_ = 0;
};

Task<> run_random_history(unsigned seed, FakeGateway& gateway) {
  RandomHistory history(gateway, seed);
  co_await history.run();
}

TEST(RandomHistory, LosesNothingThatWasAcknowledgedAndLeaksNothing) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    FakeGateway::run(std::bind_front(&run_random_history, seed), seed % 3);
  }
}

}  // namespace
}  // namespace paddock
