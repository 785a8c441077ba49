#include "hosts/operator/server.h"

#include "base/undo.h"
#include "hosts/operator/protocol.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

using namespace operator_protocol;

class Operator {
 public:
  Operator(Host& host, Fd descriptors) : host_(host), passage_(std::move(descriptors)) {
    service_.on<GetTraits>([this](auto, auto&) { return host_.traits(); });
    service_.on<FindImage>([this](const auto& ask, auto&) { return find_image(ask.name); });
    service_.on<BuildImage>([this](const auto& ask, auto& call) {
      return host_.build_image(ask.name, ask.again, std::bind_front(&wire::Incoming::emit, call));
    });
    service_.on<Create>([this](const auto& ask, auto&) { return change(host_.create(ask.spec)); });
    service_.on<Start>([this](const auto& ask, auto&) { return change(host_.start(ask.machine)); });
    service_.on<Stop>([this](const auto& ask, auto&) { return change(host_.stop(ask.spec)); });
    service_.on<Copy>([this](const auto& ask, auto&) { return change(host_.copy(ask.spec)); });
    service_.on<Diff>([this](const auto& ask, auto&) { return host_.diff(ask.spec); });
    service_.on<ExportChanges>(std::bind_front(&Operator::export_changes, this));
    service_.on<MakeRoot>(
        [this](const auto& ask, auto&) { return change(host_.make_root(ask.machine)); });
    service_.on<Connect>([this](const auto& ask, auto&) { return connect(ask); });
    service_.on<Destroy>(
        [this](const auto& ask, auto&) { return change(host_.destroy(ask.machine)); });
    service_.on<List>([this](auto, auto&) { return host_.list(); });
    service_.on<GetStatistics>(
        [this](const auto& ask, auto&) { return host_.statistics(ask.machine); });
  }

  Task<> serve(Fd calls) {
    const auto mux = wire::Mux::start(std::make_shared<Descriptor>(std::move(calls)),
                                      {.side = wire::Mux::Side::accepted,
                                       .max_incoming = 65'536,
                                       .serve = std::bind_front(&wire::Service::serve, &service_)});
    co_await mux->ended();
    co_await settled_.wait_until([this] { return changes_ == 0; }, after(2min));
    exit_now(0);
  }

 private:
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
    if (auto done = co_await change<void>(std::move(work)); !done) co_return done.error();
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

  Task<Result<std::int64_t>> connect(Connect request) {
    const auto stream = co_await host_.connect(request.machine, request.hostname);
    if (!stream) co_return stream.error();
    co_return co_await passage_.send(dynamic_cast<Descriptor&>(**stream).fd());
  }

  Host& host_;
  DescriptorPassage passage_;
  wire::Service service_{64 * kib};
  int changes_ = 0;
  Signal settled_;
};

}  // namespace

Task<> serve_operator(Host& host, OperatorLink link) {
  Operator server(host, std::move(link.descriptors));
  co_await server.serve(std::move(link.calls));
}

}  // namespace paddock
