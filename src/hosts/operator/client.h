#pragma once

#include "base/loop.h"
#include "hosts/host.h"
#include "hosts/operator/link.h"
#include "wire/rpc.h"

namespace paddock {

// The gateway's end: a `Host` whose work an operator does.
class OperatorClient final : public Host {
 public:
  explicit OperatorClient(OperatorLink link);
  // For a remote one, which comes and goes. While it is away, every call fails.
  explicit OperatorClient(std::string name) : name_(std::move(name)) {}
  // Serves until the operator has gone or stopped answering, and tells of its traits meanwhile.
  Task<Error> attend(std::shared_ptr<Stream> stream,
                     std::function<Task<>(HostCapabilities)> on_capabilities);
  void disconnect(std::string cause);
  [[nodiscard]] bool online() const { return mux_ && !mux_->closed(); }
  [[nodiscard]] Error offline() const;

  // Waits until the operator is gone.
  Task<Error> ended() { return mux_->ended(); }

  Task<Result<HostCapabilities>> capabilities() override;
  Task<Result<std::optional<Image>>> find_image(std::string name) override;
  Task<Result<Image>> build_image(std::string name, bool again, wire::EventSink progress) override;
  Task<Result<>> import_image(std::string name, Source archive) override;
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
  Task<Result<std::int64_t>> measure(SnapshotId snapshot) override;
  Task<Result<Capacity>> capacity() override;

 private:
  template <class Request>
  Task<Result<typename Request::Reply>> ask(Request request, wire::EventSink on_event = {},
                                            std::stop_token stop = {});
  template <class Request>
  Task<Result<>> tell(Request request, wire::EventSink on_event = {}, std::stop_token stop = {});

  std::string name_ = "local";
  std::shared_ptr<wire::Mux> mux_;
  std::unique_ptr<DescriptorPassage> passage_;
};

}  // namespace paddock
