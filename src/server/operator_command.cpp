// `paddock operator`: dials the gateway, and does its work on this machine, engine or cluster.

#include <filesystem>

#include "base/log.h"
#include "builtin_images/image_cache.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"
#include "hosts/containers/docker_host.h"
#include "hosts/containers/kubernetes_host.h"
#include "hosts/local/local_host.h"
#include "hosts/operator/protocol.h"
#include "hosts/operator/server.h"
#include "net/websocket.h"
#include "server/serve.h"
#include "server/server_commands.h"

namespace paddock::cli {
namespace {

using HostPtr = Result<std::unique_ptr<Host>>;

// Each wait is twice the last, up to half a minute.
class BackOff {
 public:
  Task<> after_failure(Error error) {
    log("{}; trying again", error.cause);
    co_await sleep_for(pause_);
    pause_ = std::min<Milliseconds>(2 * pause_, 30s);
  }

 private:
  Milliseconds pause_ = 250ms;
};

struct Dialled {
  json::value host;
  std::shared_ptr<Stream> stream;
};

enum class DialFor : std::uint8_t { introduction, web_socket };

Task<Result<Dialled>> dial(Origin gateway, DialFor purpose) {
  const bool upgrade = purpose == DialFor::web_socket;
  auto socket = co_await connect_remote(gateway);
  if (!socket) co_return socket.error();
  http::Connection connection(std::move(*socket));
  const Alarm time_limit(after(30s), [&] { connection.abort(); });
  http::Request request{
      "GET", operator_protocol::route, {upgrade ? websocket::request_headers() : Form()}};
  request.headers.lines.insert(
      request.headers.lines.end(),
      {{"Host", gateway.authority.text()},
       {"Authorization", "Bearer " + std::string(trim(environment_variable("PADDOCK_TOKEN")))}});
  const auto head = co_await connection.send(std::move(request));
  if (!head) co_return head.error();
  if (head->status == 101)
    co_return Dialled{nullptr, websocket::over(connection.take_over(), websocket::Role::client)};
  const json::value answer =
      parse_json((co_await connection.body().read_body(mib)).value_or("")).value_or(nullptr);
  if (!upgrade && member(answer, "kind").is_string()) co_return Dialled{answer};
  if (member(answer, "error").is_object()) co_return decode_error(member(answer, "error"));
  co_return Error{
      Code::unavailable, fmt::format("{} answered {}", gateway.text(), head->status), {}};
}

// Gives up only if the gateway refuses us.
Task<Result<Dialled>> dial_until_answered(Origin gateway, DialFor purpose) {
  for (BackOff back_off;;) {
    auto dialled = co_await dial(gateway, purpose);
    if (dialled || dialled.error().code == Code::unauthenticated ||
        dialled.error().code == Code::denied)
      co_return dialled;
    co_await back_off.after_failure(dialled.error());
  }
}

Task<HostPtr> open_docker(ParsedArgs args, std::string id, std::string region) {
  constexpr std::string_view scheme = "unix://";
  const std::string place = environment_variable("DOCKER_HOST", "unix:///var/run/docker.sock");
  if (!place.starts_with(scheme))
    co_return Error{Code::invalid_argument, "DOCKER_HOST is not a unix:// socket",
                    "Run the operator on the engine's machine."};
  co_return co_await open_docker_host({id, place.substr(scheme.size()), args.text("runtime"),
                                       region, program_beside_ours("paddock-guest")});
}

Task<HostPtr> open_kubernetes(ParsedArgs args, std::string id, std::string region) {
  KubernetesSettings settings{id,
                              region,
                              args.text("namespace"),
                              args.text("guest-image"),
                              args.text("image-prefix"),
                              args.text("runtime"),
                              args.text("storage-class")};
  for (const auto& entry : args.all("node-selector")) {
    if (entry.find('=') == std::string::npos)
      co_return Error{Code::invalid_argument, quote(entry) + " is not LABEL=VALUE",
                      "Check --node-selector."};
    settings.node_selector[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  }
  const auto seconds =
      args.has("start-timeout") ? seconds_in(args, "start-timeout") : settings.start_timeout / 1s;
  if (!seconds) co_return seconds.error();
  settings.start_timeout = std::chrono::seconds(*seconds);
  settings.allow_open_network = args.has("allow-open-network");
  co_return co_await open_kubernetes_host(std::move(settings));
}

HostPtr open_machine(const ParsedArgs& args, const std::string& region, Fd& lock) {
  RETURN_IF_ERROR(require_root("Run `sudo paddock operator`."));
  auto settings = load_settings(args.text("config"));
  if (!settings) return settings.error();
  if (args.has("region") || settings->host.region == local_host) settings->host.region = region;
  tune_process();
  const StateFolder state(args.state_dir);
  RETURN_IF_ERROR(state.create());
  auto locked = state.lock();
  if (!locked) return locked.error();
  lock = std::move(*locked);
  return open_local_host(state.host(), cache_folder(), settings->host);
}

// As process 1 of a pod it would otherwise ignore them.
Task<> stop_on_signal() {
  co_await termination_signal();
  exit_now(0);
}

}  // namespace

Task<Result<int>> operator_command(ParsedArgs args) {
  const auto gateway = Origin::parse(trim(environment_variable("PADDOCK_URL")));
  if (!gateway || environment_variable("PADDOCK_TOKEN").empty())
    co_return Error{Code::invalid_argument, "PADDOCK_URL and PADDOCK_TOKEN are not both set",
                    "`paddock host add` prints them."};
  if (!oauth::endpoint(gateway->text()))
    co_return Error{Code::denied, "an operator dials another machine only over TLS",
                    "Use an https URL."};
  spawn(stop_on_signal());
  const auto introduced = co_await dial_until_answered(*gateway, DialFor::introduction);
  if (!introduced) co_return introduced.error();

  const std::string kind = cell(introduced->host, "kind");
  const std::string id = cell(introduced->host, "id");
  const std::string region =
      args.has("region") ? args.text("region") : cell(introduced->host, "name");
  Fd lock;
  HostPtr host =
      Error{Code::conflict, "this operator does not know the kind " + quote(kind), "Upgrade it."};
  if (kind == host_kind::docker) host = co_await open_docker(args, id, region);
  if (kind == host_kind::kubernetes) host = co_await open_kubernetes(args, id, region);
  if (kind == host_kind::machine) host = open_machine(args, region, lock);
  if (!host) co_return host.error();

  while (true) {
    const auto dialled = co_await dial_until_answered(*gateway, DialFor::web_socket);
    // The host's workers may still be busy, so there is no orderly way out.
    if (!dialled) exit_now(fail(args, dialled.error()));
    log("serving {} as the host {}", gateway->text(), cell(introduced->host, "name"));
    log("lost the gateway: {}", (co_await serve_gateway(**host, dialled->stream)).cause);
    co_await sleep_for(250ms);
  }
}

}  // namespace paddock::cli
