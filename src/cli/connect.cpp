#include "cli/connect.h"

#include <fcntl.h>

#include "api/catalog.h"
#include "base/files.h"
#include "cli/table.h"
#include "net/sockets.h"
#include "net/tls.h"
#include "net/url.h"
#include "os/process.h"
#include "os/state_folder.h"

namespace paddock::cli {
namespace {

using Opened = Result<std::shared_ptr<Descriptor>>;

Task<Result<Socket>> secure(std::shared_ptr<Descriptor> socket, Origin origin) {
  static const TlsContext tls = TlsContext::for_client();
  const Alarm time_limit(after(30s), [&] { socket->abort(); });
  const auto stream = co_await tls.connect(socket, origin.authority.host);
  if (!stream) co_return stream.error().during(origin.text());
  co_return Socket{socket, *stream};
}

Task<bool> is_serving(const StateFolder& state) {
  const auto socket = connect_unix(state.socket());
  if (!socket) co_return false;
  http::Connection connection({*socket});
  co_return (co_await connection.send({.method = "GET", .target = "/healthz"})).has_value();
}

// The gateway outlives us, in a session of its own.
Task<Result<>> start_gateway(const StateFolder& state) {
  CO_RETURN_IF_ERROR(state.create());
  const auto log = open_file(state.log(), O_RDWR | O_CREAT | O_APPEND);
  if (!log) co_return log.error();
  const off_t start = ::lseek(log->get(), 0, SEEK_END);
  auto child =
      Child::start({.argv = {own_program(), "serve", "--any-port", "--state-dir", state.path()},
                    .environment = current_environment(),
                    .setup = {step::NewSession{}}},
                   log->get());
  if (!child) co_return child.error();
  const Fd process = child->detach();

  // If ours ends, another client's may have won the state folder, and needs a moment to listen.
  Deadline limit = after(5min);
  while (Clock::now() < limit) {
    if (co_await is_serving(state)) co_return Result<>();
    if (wait_readable(process, Clock::now())) limit = std::min(limit, after(1s));
    co_await sleep_for(10ms);
  }
  ::lseek(log->get(), start, SEEK_SET);
  co_return Error{Code::unavailable,
                  "the gateway did not start: " +
                      one_line(trim(read_up_to(log->get(), 2000, "").value_or("")), 2000),
                  "Run `paddock doctor`."};
}

Task<Result<Socket>> connect_local(StateFolder state, std::shared_ptr<Semaphore> starting) {
  const auto permit = co_await starting->acquire();
  Opened socket = connect_unix(state.socket());
  if (!socket && ::geteuid() == 0 && environment_variable("PADDOCK_NO_START").empty()) {
    CO_RETURN_IF_ERROR(co_await start_gateway(state));
    socket = connect_unix(state.socket());
  }
  if (socket) co_return Socket{*socket};
  if (socket.error().code == Code::denied) {
    co_return Error{
        Code::unauthenticated, "not signed in",
        "Run `sudo cat " + state.token() + " | paddock login`, or join the group paddock."};
  }
  co_return Error{Code::unavailable, "no gateway is running",
                  "Start one with `sudo paddock serve`, or set PADDOCK_URL and PADDOCK_TOKEN."};
}

Task<> show_progress(wire::Event event) { co_return remark(event.bytes.data); }

}  // namespace

Task<Result<Socket>> connect_remote(Origin origin) {
  const auto addresses = resolve(origin.authority.host);
  Opened socket = addresses ? Opened() : addresses.error();
  if (addresses) socket = co_await connect_tcp(*addresses, origin.port());
  if (socket && origin.scheme == "https") co_return co_await secure(*socket, origin);
  if (socket) co_return Socket{*socket};
  co_return Error{Code::unavailable,
                  "no gateway answers at " + origin.text() + ": " + socket.error().cause,
                  "Start it with `sudo paddock serve`, or check PADDOCK_URL and `paddock login`."};
}

Result<Login> choose_gateway(const Common& common) {
  Login chosen{environment_variable("PADDOCK_URL"), environment_variable("PADDOCK_TOKEN")};
  if (!common.state_dir.empty()) return Login{"", chosen.token};
  if (chosen.url.empty() && !environment_variable("PADDOCK_STATE_DIR").empty()) return chosen;
  if (!chosen.url.empty() && !chosen.token.empty()) return chosen;

  const auto saved = load_login();
  if (!saved) return saved.error();
  if (chosen.url.empty()) chosen.url = saved->url;
  // A saved key goes only to the gateway that it is for.
  if (chosen.token.empty() && chosen.url == saved->url) chosen.token = saved->token;
  if (!chosen.url.empty() && chosen.token.empty()) {
    return Error{
        Code::unauthenticated, "not signed in: run paddock login first, then start your agent", {}};
  }
  return chosen;
}

Result<ClientPtr> make_client(const Common& common, const Login& gateway) {
  rest::Client::Options options{.key = std::string(trim(gateway.token))};
  if (gateway.url.empty()) {
    options.connect = std::bind_front(&connect_local, StateFolder(common.state_dir),
                                      std::make_shared<Semaphore>());
  } else {
    const auto origin = Origin::parse(trim(gateway.url));
    if (!origin) return origin.error();
    options.host = origin->authority.text();
    options.connect = std::bind_front(&connect_remote, *origin);
  }
  return std::make_shared<rest::Client>(std::move(options));
}

Result<ClientPtr> make_client(const Common& common) {
  const auto gateway = choose_gateway(common);
  if (!gateway) return gateway.error();
  return make_client(common, *gateway);
}

Task<Result<json::value>> call(ClientPtr client, std::string_view operation, json::object arguments,
                               std::stop_token stop) {
  co_return co_await client->invoke(operation_named(operation), std::move(arguments),
                                    {std::move(stop), &show_progress});
}

Task<Result<json::value>> call_once(Common common, std::string_view operation,
                                    json::object arguments, std::stop_token stop) {
  const auto client = make_client(common);
  if (!client) co_return client.error();
  co_return co_await call(*client, operation, std::move(arguments), std::move(stop));
}

Task<Result<int>> for_each(ParsedArgs args, std::string key, std::string_view operation,
                           json::object arguments) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  int status = 0;
  for (const auto& name : args.all(key)) {
    arguments[key] = name;
    const auto reply = co_await call(*client, operation, arguments);
    status |=
        reply ? show(args, *reply, member(*reply, "name").is_string() ? cell(*reply, "name") : name)
              : fail(args, reply.error());
    if (reply && member(*reply, "note").is_string()) remark(string_of(member(*reply, "note")));
  }
  co_return status;
}

Task<Result<int>> print_list(ParsedArgs args, std::string_view operation, json::object arguments,
                             std::string_view key, std::string_view columns) {
  const auto reply = co_await call_once(args, operation, std::move(arguments));
  if (!reply) co_return reply.error();
  co_return show(args, *reply, table_of(*reply, key, columns));
}

Invoker invoker_of(ClientPtr client) {
  return std::bind_front(&rest::Client::invoke, std::move(client));
}

}  // namespace paddock::cli
