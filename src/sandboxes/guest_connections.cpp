#include "sandboxes/guest_connections.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/undo.h"
#include "egress/inspected_stream.h"
#include "net/sockets.h"
#include "sandboxes/setup.h"
#include "wire/guest_protocol.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

constexpr std::size_t max_requests = 2 * wire::max_outbound_connections;

Task<std::shared_ptr<Descriptor>> connect_again(Hosts& hosts, SandboxRecord record,
                                                std::shared_ptr<const bool> is_possible) {
  if (!*is_possible) co_return nullptr;
  const auto stream = co_await hosts.of(record).connect(record.instance, record.name);
  co_return std::dynamic_pointer_cast<Descriptor>(stream.value_or(nullptr));
}

}  // namespace

Result<> GuestConnections::check_launch(const SandboxRecord& record) const {
  // Its own are like those that a caller gives to one command.
  SandboxRecord without_own = record;
  without_own.own = {};
  const StringMap variables = environment_of(without_own);
  for (const LifecycleHooks* hooks : registry_.hooks())
    RETURN_IF_ERROR(hooks->admit_variables({record.workspace, record.owner}, variables));
  return {};
}

StringMap GuestConnections::particular_variables(const SandboxRecord& record) const {
  StringMap variables = own_variables(record);
  for (const GuestServices* services : services_) variables.merge(services->variables(record));
  return variables;
}

StringMap GuestConnections::environment_of(const SandboxRecord& record) const {
  StringMap variables = own_variables(record);
  variables.insert(record.env.begin(), record.env.end());
  const StringMap& by_profile = profile_of(profiles_, record.profile).env;
  variables.insert(by_profile.begin(), by_profile.end());
  variables.insert(record.image.environment.begin(), record.image.environment.end());
  for (const GuestServices* services : services_) variables.merge(services->variables(record));
  variables.insert({{"HOME", "/root"}, {"USER", "root"}, {"LOGNAME", "root"}});
  if (hosts_.capabilities_of(record).containers) {
    for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"})
      variables[name] = fmt::format("http://127.0.0.1:{}", wire::guest_redirect_port);
    variables.insert({{"no_proxy", "localhost,127.0.0.1,::1"},
                      {"NO_PROXY", "localhost,127.0.0.1,::1"},
                      {"NODE_USE_ENV_PROXY", "1"}});
  }
  variables["PADDOCK_SANDBOX"] = record.name;
  variables["PADDOCK_SANDBOX_ID"] = record.id;
  return variables;
}

// The gateway's side of a guest's network.
class GuestConnections::NetworkService {
 public:
  NetworkService(GuestConnections& guests, const SandboxRecord& record)
      : dialler_(guests.dialler), guests_(guests), sandbox_id_(record.id) {
    service_.on<wire::LookUp>([this](const auto& request, auto&) {
      return request.name == gateway_name ? wire::ready(Result<bool>(true))
                                          : dialler_.name_exists(client_, request.name);
    });
    service_.on<wire::FindRecords>(std::bind_front(&NetworkService::find_records, this));
    service_.on<wire::Dial>(std::bind_front(&NetworkService::dial, this));
  }

  void take_policy(const SandboxRecord& record) {
    client_.policy = egress_of(guests_.profiles_, record);
  }

  void cut_refused_connections() {
    for (const OpenConnection& open : open_) {
      const auto server = open.server.lock();
      if (!server) continue;
      const auto is_denied = [&](const EgressRule& rule) {
        return rule.is_sandboxs_own && matches(rule, open.to);
      };
      if (std::ranges::any_of(client_.policy.deny, is_denied) ||
          !client_.policy.restriction.judge(open.to))
        server->abort();
    }
  }

  void use_connection(const GuestConnection& guest) { guest_ = guest; }

  static Task<> serve(std::shared_ptr<NetworkService> self,
                      std::shared_ptr<wire::Channel> channel) {
    if (self->serving_ == max_requests) co_return;
    ++self->serving_;
    const Undo done([&] { --self->serving_; });
    co_await self->service_.serve(std::move(channel));
  }

 private:
  Task<Result<std::vector<Bytes>>> find_records(wire::FindRecords request,
                                                wire::Incoming& /*call*/) {
    if (!wire::FindRecords::takes(request.type))
      co_return Error{Code::invalid_argument, "that type of record is not looked up", {}};
    const auto found =
        co_await dialler_.find_records(client_, request.name, static_cast<int>(request.type));
    if (!found) co_return found.error();
    std::vector<Bytes> records;
    for (const auto& data : *found) records.push_back({data});
    co_return records;
  }

  void note_outcome(std::string_view address, const Result<>& outcome) const {
    const SandboxPtr sandbox = guests_.registry_.with_id(sandbox_id_);
    if (!sandbox) return;
    note_dial(sandbox->destinations, address, outcome);
    if (!outcome && outcome.error().code == Code::denied)
      announce_rarely(guests_.registry_.hooks(), *sandbox,
                      {EventType::connection_blocked, one_line(outcome.error().cause, 500)});
  }

  // The sandbox's end of its connection to that server.
  [[nodiscard]] Result<std::shared_ptr<Stream>> tunnel_to(
      const HostPort& to, const std::shared_ptr<Descriptor>& server) const {
    for (GuestServices* services : guests_.services_) {
      auto intercepted = services->intercept(sandbox_id_, to, server);
      if (!intercepted || *intercepted) return intercepted;
    }
    return server;
  }

  // The note comes before the reset, so that it is there when the command fails.
  Task<> report_block(std::string address, Error error) const {
    error = error.during("A connection to " + address + " was blocked");
    note_outcome(address, error);
    if (const GuestConnection guest = guest_.lock())
      std::ignore =
          co_await wire::call(guest->open(), wire::AddNote{error.text()}, {.deadline = after(5s)});
  }

  Task<Result<Empty>> dial(wire::Dial request, wire::Incoming& call) {
    if (request.host == gateway_name) {
      auto ends = make_socket_pair();
      if (!ends) co_return ends.error();
      for (GuestServices* services : guests_.services_) {
        if (ends->first) services->serve(sandbox_id_, ends->first);
      }
      call.tunnel = std::make_shared<Descriptor>(std::move(ends->second));
      co_return Empty{};
    }
    auto socket =
        co_await dialler_.dial(client_, request.host, static_cast<std::uint16_t>(request.port));
    const HostPort to{normal_host_name(request.host).value_or(request.host),
                      static_cast<std::uint16_t>(request.port)};
    note_outcome(to.text(), socket ? Result<>() : socket.error());
    if (!socket) co_return socket.error();
    std::erase_if(open_, [](const OpenConnection& open) { return open.server.expired(); });
    open_.push_back({{to.host, peer_address(**socket).value_or(IpAddress{}),
                      static_cast<std::uint16_t>(request.port)},
                     *socket});
    auto tunnel = tunnel_to(to, *socket);
    if (!tunnel) co_return tunnel.error();
    call.tunnel = std::move(*tunnel);
    if (client_.policy.has_rules_for_names()) {
      call.tunnel = std::make_shared<InspectedStream>(
          call.tunnel, RequestInspector(client_.policy, to),
          std::bind_front(&NetworkService::report_block, this, to.text()));
    }
    co_return Empty{};
  }

  struct OpenConnection {
    Destination to;
    std::weak_ptr<Descriptor> server;
  };

  Dialler& dialler_;
  EgressClient client_;
  const GuestConnections& guests_;
  std::string sandbox_id_;
  std::vector<OpenConnection> open_;
  std::weak_ptr<wire::Mux> guest_;
  wire::Service service_{4 * kib};
  std::size_t serving_ = 0;
};

std::shared_ptr<GuestConnections::NetworkService> GuestConnections::network_of(
    const SandboxRecord& record) {
  std::erase_if(networks_, [](const auto& entry) { return entry.second.expired(); });
  auto network = networks_[record.id].lock();
  if (!network) network = std::make_shared<NetworkService>(*this, record);
  network->take_policy(record);
  networks_[record.id] = network;
  return network;
}

void GuestConnections::renew_policies() {
  for (const auto& entry : networks_) {
    const auto network = entry.second.lock();
    const SandboxPtr sandbox = registry_.with_id(entry.first);
    if (network && sandbox) network->take_policy(sandbox->record());
  }
}

void GuestConnections::enforce_rules(const SandboxRecord& record) {
  network_of(record)->cut_refused_connections();
}

Task<Result<GuestConnection>> GuestConnections::open(SandboxRecord record) {
  auto stream = co_await hosts_.of(record).connect(record.instance, record.name);
  if (!stream) co_return stream.error();
  const auto network = network_of(record);
  wire::Mux::Options options{.max_incoming = max_requests,
                             .serve = std::bind_front(&NetworkService::serve, network),
                             .workers = &stream_workers_};
  const auto takes_sides = std::make_shared<bool>(false);
  if ((*stream)->socket_to_write().socket != nullptr) {
    const SandboxRecord where{.workspace = record.workspace,
                              .name = record.name,
                              .instance = record.instance,
                              .host = record.host};
    options.connect_again = std::bind_front(&connect_again, std::ref(hosts_), where, takes_sides);
  }
  const GuestConnection guest = wire::Mux::start(std::move(*stream), std::move(options));
  network->use_connection(guest);
  const auto resumed = co_await resume(guest, std::move(record));
  if (!resumed) co_return resumed.error();
  *takes_sides = resumed->takes_side_connections;
  co_return guest;
}

Task<Result<>> GuestConnections::quiesce(GuestConnection guest, wire::Quiesce request) {
  const auto reply = co_await wire::call(guest->open(), request,
                                         {.deadline = after(request.saves_memory ? 2min : 1min)});
  co_return reply ? Result<>() : reply.error().during("its guest does not answer");
}

Task<Result<wire::Resume::Reply>> GuestConnections::resume(GuestConnection guest,
                                                           SandboxRecord record) const {
  wire::Resume request{record.name, environment_of(record), setup_plan(profiles_, record),
                       runs_containers(profiles_, record)};
  for (GuestServices* services : services_)
    request.authority += (co_await services->authority_for(record)).value_or("");
  const auto reply = co_await wire::call(guest->open(), request);
  if (reply && reply->version <= wire::guest_protocol_version) co_return reply;

  const Error failure =
      reply ? Error{Code::unavailable,
                    fmt::format("its guest speaks protocol {}, and this release speaks up to {}",
                                reply->version, wire::guest_protocol_version),
                    "Run the newer Paddock that started it."}
            : Error{Code::unavailable, "its guest does not answer properly: " + reply.error().cause,
                    "Try again, or delete the sandbox."};
  guest->close(failure);
  co_return failure;
}

}  // namespace paddock
