#include "hosts/operator/server.h"

#include "base/undo.h"
#include "hosts/operator/protocol.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

using namespace operator_protocol;

class Operator {
 public:
  // Without `passage`, the guests' streams go over the connection itself.
  Operator(Host& host, std::unique_ptr<DescriptorPassage> passage)
      : host_(host), passage_(std::move(passage)) {
    service_.on<GetCapabilities>([this](auto, auto&) {
      expect_heartbeat();
      return host_.capabilities();
    });
    service_.on<ImportImage>([this](const auto& ask, auto& call) {
      return change(host_.import_image(ask.name, source_of(call.channel)));
    });
    service_.on<FindImage>([this](const auto& ask, auto&) { return find_image(ask.name); });
    service_.on<BuildImage>([this](const auto& ask, auto& call) {
      return host_.build_image(ask.name, ask.again, std::bind_front(&wire::Incoming::emit, call));
    });
    service_.on<Create>([this](const auto& ask, auto&) { return change(host_.create(ask.spec)); });
    service_.on<Start>(
        [this](const auto& ask, auto&) { return change(host_.start(ask.instance, ask.settings)); });
    service_.on<Resize>(
        [this](const auto& ask, auto&) { return change(host_.resize(ask.instance, ask.limits)); });
    service_.on<CreateVolume>([this](const auto& ask, auto&) {
      return change(host_.create_volume(ask.instance, ask.bytes));
    });
    service_.on<Stop>([this](const auto& ask, auto&) { return change(host_.stop(ask.spec)); });
    service_.on<Copy>([this](const auto& ask, auto&) { return change(host_.copy(ask.spec)); });
    service_.on<Diff>([this](const auto& ask, auto&) { return host_.diff(ask.spec); });
    service_.on<ExportChanges>(std::bind_front(&Operator::export_changes, this));
    service_.on<MakeRoot>(
        [this](const auto& ask, auto&) { return change(host_.make_root(ask.instance)); });
    service_.on<Connect>([this](const auto& ask, auto& call) { return connect(ask, call); });
    service_.on<Destroy>(
        [this](const auto& ask, auto&) { return change(host_.destroy(ask.instance)); });
    service_.on<List>([this](auto, auto&) { return host_.list(); });
    service_.on<Measure>([this](const auto& ask, auto&) { return host_.measure(ask.instance); });
    service_.on<GetCapacity>([this](auto, auto&) { return host_.capacity(); });
    service_.on<GetStatistics>(
        [this](const auto& ask, auto&) { return host_.statistics(ask.instance); });
  }

  static Task<Error> serve(std::shared_ptr<Operator> self, std::shared_ptr<Stream> stream) {
    const auto mux =
        wire::Mux::start(std::move(stream), {.side = wire::Mux::Side::accepted,
                                             .max_incoming = 65'536,
                                             .serve = std::bind_front(&Operator::answer, self)});
    self->mux_ = mux;
    self->expect_heartbeat();
    const Error reason = co_await mux->ended();
    co_await self->settled_.wait_until([&] { return self->changes_ == 0; }, after(2min));
    co_return reason;
  }

 private:
  static Task<> answer(std::shared_ptr<Operator> self, std::shared_ptr<wire::Channel> channel) {
    co_await self->service_.serve(std::move(channel));
  }

  void expect_heartbeat() {
    if (passage_) return;
    silence_.emplace(after(4 * heartbeat), [mux = mux_] {
      if (const auto open = mux.lock())
        open->close({Code::unavailable, "the gateway has fallen silent", {}});
    });
  }
  template <class T>
  Task<Result<T>> change(Task<Result<T>> work) {
    ++changes_;
    const Undo settle([this] {
      --changes_;
      settled_.notify();
    });
    co_return co_await std::move(work);
  }

  Task<Result<Empty>> change(Task<Result<>> work) {
    CO_RETURN_IF_ERROR(co_await change<void>(std::move(work)));
    co_return Empty{};
  }

  Task<Result<FindImage::Reply>> find_image(std::string name) {
    auto image = co_await host_.find_image(std::move(name));
    if (!image) co_return image.error();
    co_return FindImage::Reply{std::move(*image)};
  }

  Task<Result<Empty>> export_changes(ExportChanges request, wire::Incoming& call) {
    const std::stop_source stop;
    call.channel->on_close([stop] { stop.request_stop(); });
    const auto sent = co_await host_.export_changes(
        request.spec, std::bind_front(&wire::Incoming::emit, call), stop.get_token());
    if (!sent) co_return sent.error();
    co_return Empty{};
  }

  Task<Result<std::int64_t>> connect(Connect request, wire::Incoming& call) {
    const auto stream = co_await host_.connect(request.instance, request.hostname);
    if (!stream) co_return stream.error();
    if (!passage_) {
      call.tunnel = *stream;
      co_return 0;
    }
    co_return co_await passage_->send(dynamic_cast<Descriptor&>(**stream).fd());
  }

  Host& host_;
  std::unique_ptr<DescriptorPassage> passage_;
  std::weak_ptr<wire::Mux> mux_;
  std::optional<Alarm> silence_;
  wire::Service service_{64 * kib};
  int changes_ = 0;
  AsyncCondition settled_;
};

}  // namespace

Task<> serve_operator(Host& host, OperatorLink link) {
  const auto server = std::make_shared<Operator>(
      host, std::make_unique<DescriptorPassage>(std::move(link.descriptors)));
  co_await Operator::serve(server, std::make_shared<Descriptor>(std::move(link.calls)));
  exit_now(0);
}

Task<Error> serve_gateway(Host& host, std::shared_ptr<Stream> stream) {
  return Operator::serve(std::make_shared<Operator>(host, nullptr), std::move(stream));
}

}  // namespace paddock
