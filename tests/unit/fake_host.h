#pragma once

// A host in memory, whose guests answer only the calls that a sandbox's life needs.

#include <set>

#include "base/loop.h"
#include "hosts/host.h"

namespace paddock {

struct FakeInstance {
  bool running = false;
  bool has_saved_memory = false;
  int disk = 0;    // What is on it. Tests write and read this.
  int memory = 0;  // Likewise. A boot clears it.
  std::vector<std::shared_ptr<wire::Mux>> streams;

  void end_processes();
};

// What outlasts a gateway.
using FakeInstances = std::map<InstanceId, FakeInstance>;

enum class Fault : std::uint8_t {
  none,
  fail,          // The call fails, and has done nothing.
  crash_before,  // The gateway dies before the call has its effect,
  crash_after,   // or before it hears of it.
};

// One gateway's view of the instances. It fails the test if that breaks the rules of `Host`.
class FakeHost final : public Host {
 public:
  explicit FakeHost(FakeInstances& instances);

  // Is asked at each call that changes an instance, with the name of its method.
  std::function<Fault(std::string_view)> fault = [](std::string_view) { return Fault::none; };
  bool can_restore_memory = true;

  // From now on no call has any effect, or returns.
  void crash();
  [[nodiscard]] bool crashed() const { return crashed_; }

  Task<Result<HostCapabilities>> capabilities() override;
  Task<Result<std::optional<Image>>> find_image(std::string name) override;
  Task<Result<Image>> build_image(std::string name, bool again, wire::EventSink progress) override;
  Task<Result<>> create(InstanceSpec spec) override;
  Task<Result<>> create_volume(InstanceId volume, std::int64_t bytes) override;
  Task<Result<bool>> start(InstanceId instance, std::optional<InstanceSettings> settings) override;
  Task<Result<>> resize(InstanceId instance, Limits limits) override;
  Task<Result<>> stop(StopSpec spec) override;
  Task<Result<bool>> copy(CopySpec spec) override;
  Task<Result<Changes>> diff(DiffSpec spec) override;
  Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink, std::stop_token stop) override;
  Task<Result<>> make_root(InstanceId instance) override;
  Task<Result<std::shared_ptr<Stream>>> connect(InstanceId instance, std::string hostname) override;
  Task<Result<>> destroy(InstanceId instance) override;
  Task<Result<std::vector<InstanceState>>> list() override;
  Task<Result<Statistics>> statistics(InstanceId instance) override;

 private:
  // Lets other tasks run, and then `effect`, unless a fault comes between.
  Task<Result<>> change(std::string_view method, InstanceId instance,
                        std::function<Result<>()> effect);
  Task<> hang_if_crashed();

  FakeInstances& instances_;
  wire::Service guest_{mib};
  std::multiset<InstanceId> changing_;
  bool crashed_ = false;
  AsyncCondition never_;
};

}  // namespace paddock
