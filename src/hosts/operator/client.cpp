#include "hosts/operator/client.h"

#include "hosts/operator/protocol.h"

namespace paddock {
namespace protocol = operator_protocol;

OperatorClient::OperatorClient(OperatorLink link)
    : mux_(wire::Mux::start(std::make_shared<Descriptor>(std::move(link.calls)), {})),
      passage_(std::move(link.descriptors)) {}

// The operator bounds each of its steps. Giving up here would let a second change overtake the
// first.
template <class Request>
Task<Result<typename Request::Reply>> OperatorClient::ask(Request request, wire::EventSink on_event,
                                                          std::stop_token stop) {
  return wire::call(mux_->open(), std::move(request),
                    {.deadline = never,
                     .stop = std::move(stop),
                     .on_event = std::move(on_event),
                     .max_reply_bytes = 32 * mib});
}

template <class Request>
Task<Result<>> OperatorClient::tell(Request request, wire::EventSink on_event,
                                    std::stop_token stop) {
  const auto reply = co_await ask(std::move(request), std::move(on_event), std::move(stop));
  co_return reply ? Result<>() : reply.error();
}

Task<Result<Traits>> OperatorClient::traits() { return ask(protocol::GetTraits{}); }

Task<Result<std::optional<Image>>> OperatorClient::find_image(std::string name) {
  auto reply = co_await ask(protocol::FindImage{std::move(name)});
  if (!reply) co_return reply.error();
  co_return std::move(reply->image);
}

Task<Result<Image>> OperatorClient::build_image(std::string name, bool again,
                                                wire::EventSink progress) {
  return ask(protocol::BuildImage{std::move(name), again}, std::move(progress));
}

Task<Result<>> OperatorClient::create(MachineSpec spec) {
  return tell(protocol::Create{{std::move(spec)}});
}

Task<Result<bool>> OperatorClient::start(std::string machine) {
  return ask(protocol::Start{{std::move(machine)}});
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

Task<Result<>> OperatorClient::make_root(std::string machine) {
  return tell(protocol::MakeRoot{{std::move(machine)}});
}

Task<Result<std::shared_ptr<Stream>>> OperatorClient::connect(std::string machine,
                                                              std::string hostname) {
  const auto ticket = co_await ask(protocol::Connect{std::move(machine), std::move(hostname)});
  if (!ticket) co_return ticket.error();
  auto socket = passage_.claim(*ticket);
  if (!socket) co_return socket.error();
  co_return std::make_shared<Descriptor>(std::move(*socket));
}

Task<Result<>> OperatorClient::destroy(std::string machine) {
  return tell(protocol::Destroy{{std::move(machine)}});
}

Task<Result<std::vector<MachineState>>> OperatorClient::list() { return ask(protocol::List{}); }

Task<Result<Statistics>> OperatorClient::statistics(std::string machine) {
  return ask(protocol::GetStatistics{{std::move(machine)}});
}

}  // namespace paddock
