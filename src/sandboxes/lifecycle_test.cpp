#include "fake_gateway.h"

namespace paddock {
namespace {

std::function<Fault(std::string_view)> at_every(std::string_view method, Fault fault) {
  return [=](std::string_view called) { return called == method ? fault : Fault::none; };
}

template <class T>
Task<> ignoring(Task<T> task) {
  std::ignore = co_await std::move(task);
}

Task<> create_with_memory(FakeGateway& gateway, std::string name) {
  EXPECT_EQ(outcome(co_await gateway.create(name)), "ok");
  gateway.instance_of(name).memory = 7;
}

TEST(Lifecycle, AnIdleSandboxSleepsAndWakesWithItsMemory) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    const auto start = Clock::now();
    EXPECT_TRUE(co_await gateway.eventually(
        [&] { return gateway.status_of("a") == Status::sleeping; }, 5s));
    EXPECT_GE(Clock::now() - start, 10min);
    EXPECT_FALSE(gateway.instance_of("a").running);
    EXPECT_EQ(outcome(co_await gateway.wake("a")), "ok");
    EXPECT_EQ(gateway.instance_of("a").memory, 7);
  });
}

TEST(Lifecycle, AStoppedSandboxIsWokenOnlyByAStart) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    EXPECT_EQ(outcome(co_await gateway.hibernate("a", Status::stopped, Keep::files)), "ok");
    EXPECT_THAT(outcome(co_await gateway.sandboxes().acquire_running(gateway.caller, "a", {})),
                HasSubstr("is stopped"));
    EXPECT_EQ(outcome(co_await gateway.wake("a")), "ok");
    EXPECT_EQ(gateway.instance_of("a").memory, 0);
  });
}

TEST(Lifecycle, ASandboxRunsOnIfItsMemoryCannotBeSaved) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    gateway.host().fault = at_every("stop", Fault::fail);
    EXPECT_FALSE(co_await gateway.hibernate("a", Status::sleeping, Keep::memory));
    EXPECT_EQ(gateway.status_of("a"), Status::running);
    EXPECT_TRUE(gateway.find("a")->is_connected());
  });
}

TEST(Lifecycle, MemoryOutlastsAFailedWakeAndIsGivenUpOnlyIfItCannotBeRestored) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    EXPECT_EQ(outcome(co_await gateway.hibernate("a", Status::sleeping, Keep::memory)), "ok");
    gateway.host().fault = at_every("start", Fault::fail);
    EXPECT_FALSE(co_await gateway.wake("a"));
    EXPECT_TRUE(gateway.instance_of("a").has_saved_memory);

    gateway.host().fault = at_every("start", Fault::none);
    gateway.host().can_restore_memory = false;
    EXPECT_EQ(outcome(co_await gateway.wake("a")), "ok");
    EXPECT_THAT(gateway.find("a")->record().notice, HasSubstr("cannot be restored"));
  });
}

TEST(Lifecycle, TheEndOfAGuestIsNoticedAndToldOnce) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    gateway.instance_of("a").end_processes();
    EXPECT_TRUE(co_await gateway.eventually(
        [&] { return gateway.status_of("a") == Status::sleeping; }, 100ms));
    EXPECT_EQ(outcome(co_await gateway.wake("a")), "ok");
    Lifecycle& lifecycle = gateway.sandboxes().lifecycle;
    EXPECT_THAT(co_await lifecycle.take_notice(gateway.find("a")), HasSubstr("were lost"));
    EXPECT_EQ(co_await lifecycle.take_notice(gateway.find("a")), "");
  });
}

TEST(Lifecycle, AfterACrashInASleepTheHostIsRight) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    gateway.host().fault = at_every("stop", Fault::crash_after);
    spawn(ignoring(gateway.hibernate("a", Status::sleeping, Keep::memory)));
    EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.host().crashed(); }));
    co_await gateway.restart();
    EXPECT_EQ(gateway.status_of("a"), Status::sleeping);
    EXPECT_EQ(outcome(co_await gateway.wake("a")), "ok");
    EXPECT_EQ(gateway.instance_of("a").memory, 7);
  });
}

TEST(Lifecycle, ADeletionDoesNotWaitForWhoeverHoldsTheLock) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    const auto lock = co_await SandboxLock::acquire_eventually(gateway.find("a"));
    spawn(ignoring(gateway.remove("a")));
    EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.instances.empty(); }, 100ms));
    EXPECT_THAT(outcome(co_await gateway.sandboxes().registry.update(lock, lock.record())),
                HasSubstr("deleted"));
  });
}

TEST(Lifecycle, ASandboxIsDeletedWhenItsTimeIsOver) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    const auto start = Clock::now();
    EXPECT_EQ(outcome(co_await gateway.create("a", {{.ttl_seconds = 300}})), "ok");
    EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.instances.empty(); }, 5s));
    EXPECT_GE(Clock::now() - start, 299s);
  });
}

struct ExpiryCounter : LifecycleHooks {
  int hook_runs = 0;
  int warnings = 0;

  Task<std::string> before_stop(SandboxPtr /*sandbox*/, std::stop_token /*stop*/) override {
    ++hook_runs;
    co_return "";
  }
  void on_event(const SandboxRecord& /*record*/, const SandboxEvent& event) override {
    warnings += event.type == EventType::expiring ? 1 : 0;
  }
};

Task<> expire_with_failing_stops(ExpiryCounter& counter, FakeGateway& gateway) {
  gateway.sandboxes().registry.add_hooks(counter);
  gateway.sandboxes().profiles.at("default").on_stop = {{"git push"}};
  int attempts = 0;
  gateway.host().fault = [&](std::string_view method) {
    return method == "stop" && ++attempts <= 3 ? Fault::fail : Fault::none;
  };
  SandboxOptions options{{.ttl_seconds = 120}};
  options.on_expiry = OnExpiry::stop;
  EXPECT_EQ(outcome(co_await gateway.create("a", options)), "ok");
  EXPECT_TRUE(
      co_await gateway.eventually([&] { return gateway.status_of("a") == Status::stopped; }, 1s));
  EXPECT_EQ(attempts, 4);
}

TEST(Lifecycle, AStopThatFailsAtExpiryIsTriedAgainWithoutItsHooksOrAWarning) {
  ExpiryCounter counter;
  FakeGateway::run(std::bind_front(&expire_with_failing_stops, std::ref(counter)));
  EXPECT_EQ(counter.hook_runs, 1);
  EXPECT_EQ(counter.warnings, 1);
}

TEST(InstanceCollector, ClearsAwayWhatACrashLeftHalfMade) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    gateway.host().fault = at_every("start", Fault::crash_after);
    spawn(ignoring(gateway.create("a")));
    EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.host().crashed(); }));
    EXPECT_EQ(gateway.instances.size(), 1U);
    co_await gateway.restart();
    EXPECT_EQ(gateway.status_of("a"), Status::deleted);
    EXPECT_TRUE(gateway.instances.empty());
  });
}

TEST(InstanceCollector, TriesAgainWhatTheHostCouldNotDestroy) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    co_await create_with_memory(gateway, "a");
    gateway.host().fault = at_every("destroy", Fault::fail);
    EXPECT_FALSE(co_await gateway.remove("a"));
    EXPECT_EQ(gateway.instances.size(), 1U);
    gateway.host().fault = at_every("destroy", Fault::none);
    EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.instances.empty(); }, 1s));
  });
}

TEST(InstanceCollector, KeepsWhatIsPinnedAndWhatItNeverKnew) {
  FakeGateway::run([](FakeGateway& gateway) -> Task<> {
    gateway.instances["m_unknown"] = {};
    co_await create_with_memory(gateway, "a");
    InstancePins pins(gateway.sandboxes().collector);
    pins.hold(gateway.find("a")->record().instance);
    EXPECT_EQ(outcome(co_await gateway.remove("a")), "ok");
    EXPECT_EQ(gateway.instances.size(), 2U);
    co_await pins.release();
    EXPECT_THAT(keys_of(gateway.instances), ElementsAre("m_unknown"));
    co_await gateway.restart();
    EXPECT_THAT(keys_of(gateway.instances), ElementsAre("m_unknown"));
  });
}

Task<bool> pool_fills(FakeGateway& gateway, std::ptrdiff_t running) {
  co_return co_await FakeGateway::eventually([&] {
    return std::ranges::count_if(gateway.instances,
                                 [](const auto& entry) { return entry.second.running; }) == running;
  });
}

TEST(WarmPool, ServesTheNextCreateOfTheSameKindAndNoOther) {
  FakeGateway::run(
      [](FakeGateway& gateway) -> Task<> {
        co_await create_with_memory(gateway, "first");
        EXPECT_TRUE(co_await pool_fills(gateway, 3));
        const FakeInstances before = gateway.instances;
        EXPECT_EQ(outcome(co_await gateway.create("same")), "ok");
        EXPECT_EQ(outcome(co_await gateway.create("larger", {.size = "large"})), "ok");
        EXPECT_TRUE(before.contains(gateway.find("same")->record().instance));
        EXPECT_FALSE(before.contains(gateway.find("larger")->record().instance));
      },
      2);
}

TEST(WarmPool, DoesNotOutliveARestartOrItsImage) {
  FakeGateway::run(
      [](FakeGateway& gateway) -> Task<> {
        co_await create_with_memory(gateway, "a");
        EXPECT_TRUE(co_await pool_fills(gateway, 3));
        co_await gateway.restart();
        EXPECT_EQ(gateway.instances.size(), 1U);

        co_await create_with_memory(gateway, "b");
        EXPECT_TRUE(co_await pool_fills(gateway, 4));
        gateway.sandboxes().warm_pool.drop_image(gateway.find("b")->record().image.id);
        EXPECT_TRUE(co_await gateway.eventually([&] { return gateway.instances.size() == 2; }));
      },
      2);
}

}  // namespace
}  // namespace paddock
