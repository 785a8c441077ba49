#include "hosts/operator/client.h"

#include "hosts/operator/protocol.h"

namespace paddock {
namespace protocol = operator_protocol;

OperatorClient::OperatorClient(OperatorLink link)
    : mux_(wire::Mux::start(std::make_shared<Descriptor>(std::move(link.calls)), {})),
      passage_(std::make_unique<DescriptorPassage>(std::move(link.descriptors))) {}

Error OperatorClient::offline() const {
  return {Code::unavailable, "the host " + name_ + " is offline",
          "Start its operator. Nothing on it is lost meanwhile."};
}

void OperatorClient::disconnect(std::string cause) {
  if (mux_) mux_->close({Code::unavailable, std::move(cause), {}});
}

Task<Error> OperatorClient::attend(std::shared_ptr<Stream> stream,
                                   std::function<Task<>(HostCapabilities)> on_capabilities) {
  disconnect("the host's operator has connected anew");
  const auto mux = mux_ = wire::Mux::start(std::move(stream), {});
  while (true) {
    const auto capabilities = co_await wire::call(
        mux->open(), protocol::GetCapabilities{},
        {.deadline = after(2 * protocol::heartbeat), .max_reply_bytes = 64 * kib});
    if (!capabilities) {
      mux->close(capabilities.error());
      co_return capabilities.error();
    }
    co_await on_capabilities(*capabilities);
    co_await sleep_for(protocol::heartbeat);
  }
}

// The operator bounds each of its steps. Giving up here would let a second change overtake the
// first.
template <class Request>
Task<Result<typename Request::Reply>> OperatorClient::ask(Request request, wire::EventSink on_event,
                                                          std::stop_token stop) {
  if (!online()) co_return offline();
  constexpr bool is_long =
      std::same_as<Request, protocol::Diff> || std::same_as<Request, protocol::List>;
  const auto mux = mux_;
  auto reply = co_await wire::call(mux->open(), std::move(request),
                                   {.deadline = never,
                                    .stop = std::move(stop),
                                    .on_event = std::move(on_event),
                                    .max_reply_bytes = is_long ? 32 * mib : mib});
  if (!reply && mux->closed()) co_return offline();
  co_return reply;
}

template <class Request>
Task<Result<>> OperatorClient::tell(Request request, wire::EventSink on_event,
                                    std::stop_token stop) {
  const auto reply = co_await ask(std::move(request), std::move(on_event), std::move(stop));
  co_return reply ? Result<>() : reply.error();
}

Task<Result<HostCapabilities>> OperatorClient::capabilities() {
  return ask(protocol::GetCapabilities{});
}

Task<Result<std::optional<Image>>> OperatorClient::find_image(std::string name) {
  auto reply = co_await ask(protocol::FindImage{std::move(name)});
  if (!reply) co_return reply.error();
  co_return std::move(reply->image);
}

Task<Result<Image>> OperatorClient::build_image(std::string name, bool again,
                                                wire::EventSink progress) {
  return ask(protocol::BuildImage{std::move(name), again}, std::move(progress));
}

Task<Result<>> OperatorClient::import_image(std::string name, Source archive) {
  if (!online()) co_return offline();
  const auto reply = co_await wire::call(mux_->open(), protocol::ImportImage{std::move(name)},
                                         {.deadline = never, .body = std::move(archive)});
  co_return reply ? Result<>() : reply.error();
}

Task<Result<>> OperatorClient::create(InstanceSpec spec) {
  return tell(protocol::Create{{std::move(spec)}});
}

Task<Result<>> OperatorClient::create_volume(InstanceId volume, std::int64_t bytes) {
  return tell(protocol::CreateVolume{{std::move(volume)}, bytes});
}

Task<Result<bool>> OperatorClient::start(InstanceId instance,
                                         std::optional<InstanceSettings> settings) {
  return ask(protocol::Start{{std::move(instance)}, std::move(settings)});
}

Task<Result<>> OperatorClient::resize(InstanceId instance, Limits limits) {
  return tell(protocol::Resize{{std::move(instance)}, limits});
}

Task<Result<>> OperatorClient::stop(StopSpec spec) {
  return tell(protocol::Stop{{std::move(spec)}});
}

Task<Result<bool>> OperatorClient::copy(CopySpec spec) {
  return ask(protocol::Copy{{std::move(spec)}});
}

Task<Result<Changes>> OperatorClient::diff(DiffSpec spec) {
  return ask(protocol::Diff{{std::move(spec)}});
}

Task<Result<>> OperatorClient::export_changes(DiffSpec spec, wire::EventSink sink,
                                              std::stop_token stop) {
  return tell(protocol::ExportChanges{{std::move(spec)}}, std::move(sink), std::move(stop));
}

Task<Result<>> OperatorClient::make_root(InstanceId instance) {
  return tell(protocol::MakeRoot{{std::move(instance)}});
}

Task<Result<std::shared_ptr<Stream>>> OperatorClient::connect(InstanceId instance,
                                                              std::string hostname) {
  if (!online()) co_return offline();
  const auto channel = mux_->open();
  const auto ticket = co_await wire::call(
      channel, protocol::Connect{std::move(instance), std::move(hostname)}, {.deadline = never});
  if (!ticket) co_return ticket.error();
  if (!passage_) co_return channel;
  auto socket = passage_->claim(*ticket);
  if (!socket) co_return socket.error();
  co_return std::make_shared<Descriptor>(std::move(*socket));
}

Task<Result<>> OperatorClient::destroy(InstanceId instance) {
  return tell(protocol::Destroy{{std::move(instance)}});
}

Task<Result<std::vector<InstanceState>>> OperatorClient::list() { return ask(protocol::List{}); }

Task<Result<std::int64_t>> OperatorClient::measure(SnapshotId snapshot) {
  return ask(protocol::Measure{{std::move(snapshot)}});
}

Task<Result<Capacity>> OperatorClient::capacity() { return ask(protocol::GetCapacity{}); }

Task<Result<Statistics>> OperatorClient::statistics(InstanceId instance) {
  return ask(protocol::GetStatistics{{std::move(instance)}});
}

}  // namespace paddock
