// An instance is a claim, whose annotation says how to make its pod, and while it runs that pod.

#include "hosts/containers/kubernetes_host.h"

#include <fmt/format.h>

#include <set>

#include "archive/tar.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/loop.h"
#include "builtin_images/recipes.h"
#include "hosts/containers/api.h"
#include "hosts/containers/container_host.h"
#include "hosts/containers/exec_streams.h"
#include "net/tls.h"
#include "net/url.h"
#include "net/websocket.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

const std::string account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
constexpr auto claims = "persistentvolumeclaims";
constexpr auto watch_seconds = "5";
// The manifests let the pods of sandboxes in at this port, so only their own policy can stop them.
constexpr std::uint16_t probe_port = 7724;

Task<Result<Socket>> connect_to(HostPort place, TlsContext tls) {
  const auto addresses = resolve(place.host);
  if (!addresses) co_return addresses.error();
  const auto socket = co_await connect_tcp(*addresses, place.port.value_or(443));
  if (!socket) co_return socket.error();
  const Alarm time_limit(after(30s), [&] { (*socket)->abort(); });
  const auto secured = co_await tls.connect(*socket, place.host);
  if (!secured) co_return secured.error();
  co_return Socket{*socket, *secured};
}

// The token is read each time, since Kubernetes replaces it.
http::Headers headers_for(const HostPort& place) {
  return {{{"Host", place.text()},
           {"Authorization",
            "Bearer " + std::string(trim(read_file(account_folder + "/token").value_or("")))}}};
}

// Of the output of `--pack`, which waits to be told that its whole archive has arrived.
Task<Result<std::string>> next_packed(std::shared_ptr<Stream> stream,
                                      std::shared_ptr<TarParser> parser) {
  const bool was_whole = parser->finish().has_value();
  auto piece = co_await source_of(stream)();
  if (!piece) co_return piece;
  for (std::string_view rest = *piece; !rest.empty();) CO_RETURN_IF_ERROR(parser->take(rest));
  if (!was_whole && parser->finish()) stream->finish();
  co_return piece;
}

class KubernetesHost final : public ContainerHost {
 public:
  KubernetesHost(KubernetesSettings settings, const HostPort& place)
      : settings_(std::move(settings)),
        api_(
            "Kubernetes",
            std::bind_front(&connect_to, place, TlsContext::for_client(account_folder + "/ca.crt")),
            std::bind_front(&headers_for, place)) {}

  // An operator that ended during a copy has left pods behind.
  Task<Result<>> open() {
    const auto pods = co_await api_.call("GET", path({"pods"}, ours()));
    if (!pods) co_return pods.error();
    for (const auto& pod : items_at(*pods, "items")) {
      if (state_of(pod).temporary)
        std::ignore = co_await api_.tell("DELETE", path({"pods", text_at(pod, "metadata.name")}));
    }
    const auto enforced = co_await enforces_network_policy();
    network_closed_ = enforced.value_or(false);
    if (network_closed_) co_return Result<>();
    const std::string cause =
        enforced
            ? "the cluster does not enforce NetworkPolicy: a sandbox's pod reached the operator"
            : "cannot tell whether the cluster enforces NetworkPolicy: " + enforced.error().cause;
    if (!settings_.allow_open_network) {
      co_return Error{
          Code::denied, cause,
          "Use a network plugin that enforces it, and apply deploy/kubernetes.yaml. To let "
          "sandboxes reach whatever any pod can, give the operator --allow-open-network."};
    }
    log("{}", cause);
    co_return Result<>();
  }

  Task<Result<HostCapabilities>> capabilities() override {
    HostCapabilities capabilities = common_capabilities(host_kind::kubernetes, settings_.region);
    capabilities.storage = "claim";
    capabilities.limits_processes.why_not = "the kubelet sets that";
    if (!network_closed_)
      capabilities.enforces_egress.why_not = "the cluster does not enforce NetworkPolicy";
    capabilities.only_workspace = true;
    co_return capabilities;
  }

  // The kubelet pulls it when a pod needs it.
  Task<Result<std::optional<Image>>> find_image(std::string name) override {
    const Recipe* recipe = find_recipe(name);
    if (recipe == nullptr || recipe->is_public_name) co_return Image{name};
    const StringMap environment = built_in_environment(name);
    if (!settings_.image_prefix.empty())
      co_return Image{settings_.image_prefix + name, environment};
    co_return Error{
        Code::conflict, "this cluster has no copy of the built-in images",
        "Push them, and give the operator --image-prefix. Or name an image of a registry."};
  }

  Task<Result<Image>> build_image(std::string /*name*/, bool /*again*/,
                                  wire::EventSink /*progress*/) override {
    co_return Error{Code::conflict, "this host builds no images", "Push one to a registry."};
  }

  Task<Result<>> create(InstanceSpec spec) override {
    const auto made = co_await api_.call("POST", path({claims}), claim_for(settings_, spec));
    co_return made ? Result<>() : made.error();
  }

  Task<Result<>> create_volume(InstanceId volume, std::int64_t bytes) override {
    Limits limits = lowest_limits;
    limits.disk_bytes = bytes;
    return create({.instance = std::move(volume), .image = empty_image, .limits = limits});
  }

  Task<Result<>> resize(InstanceId instance, Limits limits) override {
    const auto spec = co_await spec_of(instance);
    if (!spec) co_return spec.error();
    if (limits.disk_bytes != spec->limits.disk_bytes)
      co_return Error{Code::conflict, "on Kubernetes its claim keeps its size",
                      "Create a sandbox with a larger disk."};
    const auto pod = co_await pod_of(instance);
    if (!pod) co_return pod.error();
    if (pod->is_null()) co_return Result<>();
    co_return Error{Code::conflict, "on Kubernetes only a sandbox without a pod can be resized",
                    "Stop it first."};
  }

  Task<Result<bool>> start(InstanceId instance, std::optional<InstanceSettings> settings) override {
    CO_RETURN_IF_ERROR(
        co_await start_pod(std::move(instance), PodUse::sandbox, std::move(settings)));
    co_return false;
  }

  Task<Result<>> stop(StopSpec spec) override { return remove_pod(std::move(spec.instance)); }

  Task<Result<bool>> copy(CopySpec spec) override {
    auto twin = co_await spec_of(spec.from);
    if (!twin) co_return twin.error();
    twin->instance = spec.to;
    auto copied = co_await create(*twin);
    if (copied) copied = co_await start_pod(spec.to, PodUse::copying);
    if (copied)
      copied = co_await read_workspace(
          spec.from, std::bind_front(&KubernetesHost::write_workspace, this, spec.to));
    std::ignore = co_await api_.tell("DELETE", path({"pods", engine_name(spec.to)}));
    if (!copied) co_return copied.error();
    co_return false;
  }

  Task<Result<std::shared_ptr<Stream>>> connect(InstanceId instance,
                                                std::string /*hostname*/) override {
    return exec(std::move(instance), wire::container_guest_path, "--attach");
  }

  Task<Result<>> destroy(InstanceId instance) override {
    CO_RETURN_IF_ERROR(co_await api_.tell("DELETE", path({"pods", engine_name(instance)})));
    co_return co_await api_.tell("DELETE", path({claims, engine_name(instance)}));
  }

  Task<Result<std::vector<InstanceState>>> list() override {
    const auto all = co_await api_.call("GET", path({claims}, ours()));
    const auto pods = co_await api_.call("GET", path({"pods"}, ours()));
    if (!all || !pods) co_return (all ? pods : all).error();
    std::set<std::string> running;
    for (const auto& pod : items_at(*pods, "items")) {
      if (const PodState state = state_of(pod); state.running && !state.temporary)
        running.insert(text_at(pod, "metadata.name"));
    }
    std::vector<InstanceState> instances;
    for (const auto& claim : items_at(*all, "items")) {
      const auto spec = spec_of_claim(claim);
      if (spec && at_path(claim, "metadata.deletionTimestamp").is_null())
        instances.push_back({spec->instance, running.contains(engine_name(spec->instance))});
    }
    co_return instances;
  }

  Task<Result<Statistics>> statistics(InstanceId instance) override {
    const auto pod = co_await pod_of(std::move(instance));
    if (!pod) co_return pod.error();
    const PodState state =
        pod->is_null() ? PodState{.reason = "its pod was deleted"} : state_of(*pod);
    co_return Statistics{.running = state.running && !state.temporary,
                         .ended_by = state.reason + ". Only /workspace is kept"};
  }

 private:
  [[nodiscard]] std::string path(Strings segments, Form query = {}) const {
    segments.insert(segments.begin(), {"api", "v1", "namespaces", settings_.space});
    return Target{std::move(segments), std::move(query)}.text();
  }

  [[nodiscard]] Form ours() const {
    return {{"labelSelector", fmt::format("{}={}", kubernetes_host_label, settings_.host_id)}};
  }

  Task<Result<InstanceSpec>> spec_of(InstanceId instance) const {
    const auto claim = co_await api_.call("GET", path({claims, engine_name(instance)}));
    if (!claim && claim.error().code == Code::not_found)
      co_return Error{Code::unavailable, "its claim was deleted, and its files with it",
                      "Delete the sandbox."};
    co_return claim ? spec_of_claim(*claim) : claim.error();
  }

  // Null if there is none.
  Task<Result<json::value>> pod_of(InstanceId instance) const {
    const auto pod = co_await api_.call("GET", path({"pods", engine_name(instance)}));
    co_return pod || pod.error().code != Code::not_found ? pod : json::value();
  }

  // Gives the pod, or null for none, once it is as wanted or the time is up. Each watch is short
  // and begins from a fresh look, so one that expires or breaks is nothing special.
  Task<Result<json::value>> await_pod(InstanceId instance,
                                      std::function<bool(const json::value&)> is_as_wanted) const {
    for (const Deadline deadline = after(settings_.start_timeout);; co_await sleep_for(100ms)) {
      auto pod = co_await pod_of(instance);
      if (!pod || is_as_wanted(*pod) || Clock::now() > deadline) co_return pod;
      const Form query{{"watch", "1"},
                       {"timeoutSeconds", watch_seconds},
                       {"fieldSelector", "metadata.name=" + engine_name(instance)},
                       {"resourceVersion", text_at(*pod, "metadata.resourceVersion")}};
      const auto connection = co_await api_.open({"GET", path({"pods"}, query)});
      if (!connection) continue;
      const Alarm time_limit(after(30s), [&] { (*connection)->abort(); });
      for (JsonLines events(*connection);;) {
        const json::value event = (co_await events.next()).value_or(nullptr);
        if (event.is_null() || member(event, "type") == "ERROR") break;
        const json::value now =
            member(event, "type") == "DELETED" ? json::value() : member(event, "object");
        if (is_as_wanted(now)) co_return now;
      }
    }
  }

  Task<Result<bool>> enforces_network_policy() const {
    auto addresses = own_addresses();
    if (!addresses) co_return addresses.error();
    std::erase_if(*addresses, [](const IpAddress& one) {
      return one.is_loopback() || one.text().starts_with("fe80:");
    });
    if (addresses->empty()) co_return Error{Code::unavailable, "the operator has no address", {}};
    const auto listener = listen_tcp(addresses->front(), probe_port);
    if (!listener) co_return listener.error();

    const InstanceId instance = new_id("m");
    const auto made =
        co_await api_.call("POST", path({"pods"}),
                           probe_pod(settings_, instance, {addresses->front().text(), probe_port}));
    if (!made) co_return made.error();
    const auto pod = co_await await_pod(
        instance, [](const json::value& now) { return now.is_null() || state_of(now).hopeless; });
    std::ignore = co_await api_.tell("DELETE", path({"pods", engine_name(instance)}));
    if (!pod) co_return pod.error();
    if (text_at(*pod, "status.phase") == "Succeeded") co_return true;
    if (wait_readable(*listener, Clock::now())) co_return false;
    co_return Error{Code::unavailable, state_of(*pod).reason, {}};
  }

  // Two pods must never write to one claim, so this waits.
  Task<Result<>> remove_pod(InstanceId instance) const {
    CO_RETURN_IF_ERROR(co_await api_.tell("DELETE", path({"pods", engine_name(instance)})));
    const auto left =
        co_await await_pod(instance, [](const json::value& pod) { return pod.is_null(); });
    if (!left) co_return left.error();
    co_return left->is_null()
        ? Result<>()
        : Error{Code::unavailable, "its pod does not end", "Check the pod's node."};
  }

  Task<Result<>> start_pod(InstanceId instance, PodUse use,
                           std::optional<InstanceSettings> settings = {}) const {
    auto spec = co_await spec_of(instance);
    if (!spec) co_return spec.error();
    if (settings) spec->limits = settings->limits;
    auto made = co_await api_.call("POST", path({"pods"}), pod_for(settings_, *spec, use));
    if (!made && made.error().code == Code::conflict) {
      CO_RETURN_IF_ERROR(co_await remove_pod(instance));
      made = co_await api_.call("POST", path({"pods"}), pod_for(settings_, *spec, use));
    }
    if (!made) co_return Error{Code::unavailable, made.error().cause, {}};
    const auto pod = co_await await_pod(instance, [](const json::value& now) {
      return now.is_null() || state_of(now).running || state_of(now).hopeless;
    });
    if (pod && state_of(*pod).running) co_return Result<>();
    std::ignore = co_await api_.tell("DELETE", path({"pods", engine_name(instance)}));
    if (!pod) co_return pod.error();
    co_return Error{Code::unavailable,
                    pod->is_null() ? "its pod was deleted" : state_of(*pod).reason,
                    "Check the image, the size and the cluster."};
  }

  Task<Result<std::shared_ptr<Stream>>> exec(InstanceId instance, std::string program,
                                             std::string mode) const {
    const Form query{{"container", "sandbox"}, {"command", program}, {"command", mode},
                     {"stdin", "true"},        {"stdout", "true"},   {"stderr", "true"}};
    http::Request request{"GET",
                          path({"pods", engine_name(instance), "exec"}, query),
                          {websocket::request_headers()}};
    request.headers.lines.emplace_back("Sec-WebSocket-Protocol", "v5.channel.k8s.io");
    const auto connection = co_await api_.open(std::move(request));
    if (!connection) co_return connection.error();
    co_return kubernetes_exec_stream((*connection)->take_over());
  }

  // Those who read a claim at rest share one pod, which goes with the last of them.
  Task<Result<>> read_workspace(InstanceId instance, Reader reader) override {
    auto& borrowers = borrowed_[instance];
    ++borrowers.count;
    auto permit = co_await borrowers.starting.acquire();
    const auto pod = co_await pod_of(instance);
    const PodState state = state_of(pod.value_or(nullptr));
    const bool is_live = state.running && !state.temporary;
    Result<> done = pod ? Result<>() : pod.error();
    if (done && !state.running) done = co_await start_pod(instance, PodUse::copying);
    permit.reset();
    if (done) {
      const auto stream =
          co_await exec(instance, is_live ? wire::container_guest_path : "paddock-guest", "--pack");
      if (!stream) done = stream.error();
      if (stream)
        done =
            co_await reader(std::bind_front(&next_packed, *stream, std::make_shared<TarParser>()));
    }

    permit = co_await borrowers.starting.acquire();
    if (borrowers.count == 1 && pod && !is_live)
      std::ignore = co_await api_.tell("DELETE", path({"pods", engine_name(instance)}));
    permit.reset();
    if (--borrowers.count == 0) borrowed_.erase(instance);
    co_return done;
  }

  Task<Result<>> write_workspace(InstanceId instance, Source archive) const {
    const auto stream = co_await exec(std::move(instance), "paddock-guest", "--unpack");
    if (!stream) co_return stream.error();
    while (true) {
      const auto piece = co_await archive();
      if (!piece) co_return piece.error();
      if (piece->empty() || !co_await (*stream)->write(*piece)) break;
    }
    (*stream)->finish();
    const auto ended = co_await source_of(*stream)();
    co_return ended ? Result<>() : ended.error();
  }

  struct Borrowers {
    int count = 0;
    Semaphore starting;
  };

  KubernetesSettings settings_;
  EngineApi api_;
  bool network_closed_ = false;
  std::map<std::string, Borrowers> borrowed_;
};

}  // namespace

Task<Result<std::unique_ptr<Host>>> open_kubernetes_host(KubernetesSettings settings) {
  const HostPort place{
      environment_variable("KUBERNETES_SERVICE_HOST"),
      static_cast<std::uint16_t>(
          parse_integer(environment_variable("KUBERNETES_SERVICE_PORT")).value_or(443))};
  if (place.host.empty() || settings.guest_image.empty()) {
    co_return Error{Code::invalid_argument,
                    "the operator of a Kubernetes host runs as a pod, with --guest-image",
                    "Apply deploy/kubernetes.yaml."};
  }
  if (settings.space.empty())
    settings.space = trim(read_file(account_folder + "/namespace").value_or(""));
  auto host = std::make_unique<KubernetesHost>(std::move(settings), place);
  CO_RETURN_IF_ERROR(co_await host->open());
  co_return std::move(host);
}

}  // namespace paddock
