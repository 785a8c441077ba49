#include "features/connections/broker.h"

#include <fmt/format.h>

#include "base/any_stop.h"
#include "base/ids.h"
#include "base/time_limit.h"

namespace paddock {
namespace {

constexpr std::size_t max_connections = 50;
constexpr int max_calls = 64;
constexpr auto max_idle = 30min;

// A sandbox's connections, as they were when it started. Each is a `ConnectionConfig` in JSON.
struct GivenConnections {
  Strings configs;

  static void describe(Fields<GivenConnections>& fields) {
    fields.optional("connections", &GivenConnections::configs);
  }
};

}  // namespace

struct Broker::Session {
  Caller caller;
  ConnectionConfig config;
  std::string fingerprint;
  std::unique_ptr<McpClient> client;
  std::stop_source ended;
  int calls = 0;
  Clock::time_point used = Clock::now();
};

// One request of a session, with every reason for which it can be cut short.
class Broker::Use {
 public:
  Use(std::shared_ptr<Session> used, std::chrono::seconds timeout, const std::stop_token& stop)
      : session_(std::move(used)),
        timeout_(timeout),
        cut_(stop, session_->ended.get_token()),
        limit_(timeout, cut_.token()) {
    ++session_->calls;
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() {
    --session_->calls;
    session_->used = Clock::now();
  }

  [[nodiscard]] McpClient& client() const { return *session_->client; }
  [[nodiscard]] std::stop_token token() const { return limit_.token(); }

  [[nodiscard]] Result<> check_room() const {
    if (session_->calls <= max_calls) return {};
    return explain({Code::exhausted, "64 of your calls to it are under way", "Wait for one."});
  }

  [[nodiscard]] Error explain(Error error) const {
    if (limit_.expired())
      error = {Code::unavailable, fmt::format("it did not answer within {} s", timeout_.count()),
               "Try again later."};
    if (session_->ended.stop_requested())
      error = {Code::denied, "it was removed, or its credential was", {}};
    return error.during("the connection " + session_->config.name);
  }

 private:
  std::shared_ptr<Session> session_;
  std::chrono::seconds timeout_;
  AnyStop cut_;
  TimeLimit limit_;
};

Task<Result<ConnectionConfig>> Broker::put(std::string workspace, ConnectionConfig config) {
  if (!config.profile.empty() && !sandboxes_.profiles.contains(config.profile)) {
    co_return Error{Code::not_found, "there is no profile " + quote(config.profile),
                    suggest(config.profile, keys_of(sandboxes_.profiles))};
  }
  const auto old = configs.get(workspace, config.name);
  config.id = old ? old->id : new_id("con");
  const bool is_same = old && old->url == config.url && old->auth == config.auth &&
                       old->credentials == config.credentials;
  config.login = is_same ? old->login : new_id("login");
  if (old && !is_same) {
    CO_RETURN_IF_ERROR(co_await credentials.forget(workspace, old->login, std::nullopt));
    revalidate();
  }
  co_return co_await configs.put(workspace, config.name, config, max_connections);
}

Task<Result<ConnectionConfig>> Broker::remove(std::string workspace, std::string name) {
  const auto config = co_await configs.remove(workspace, std::move(name));
  if (!config) co_return config;
  revalidate();
  const auto forgotten = co_await credentials.forget(workspace, config->login, std::nullopt);
  co_return forgotten ? config : forgotten.error();
}

void Broker::on_start(SandboxRecord& record) {
  if (record.internal) return;
  GivenConnections given;
  for (const auto& config : configs.list(record.workspace))
    given.configs.push_back(to_text(encode(config)));
  record.set_feature_data(given);
}

bool Broker::exists(const std::string& workspace, const ConnectionConfig& config) const {
  const ConnectionConfig* now = configs.find(workspace, config.name);
  return now != nullptr && now->id == config.id;
}

std::vector<ConnectionConfig> Broker::of(const SandboxRecord& record) const {
  std::vector<ConnectionConfig> given;
  for (const auto& text : record.feature_data<GivenConnections>().configs) {
    if (auto config = decode_text<ConnectionConfig>(text);
        config && exists(record.workspace, *config))
      given.push_back(std::move(*config));
  }
  return given;
}

Task<Result<TransportPtr>> Broker::open(Caller caller, ConnectionConfig config,
                                        std::stop_token stop) {
  if (config.transport == "stdio")
    co_return co_await stdio_transport(sandboxes_, leases_, caller, config, stop);
  const Remote remote{web_, Url::parse(config.url).value_or(Url{}),
                      std::bind_front(&Credentials::authorize, &credentials, caller, config),
                      std::bind_front(&Logins::explain, &logins, config)};
  if (config.transport == "sse") co_return co_await sse_transport(remote, stop);
  co_return http_transport(remote);
}

std::shared_ptr<Broker::Session> Broker::session_for(const Caller& caller,
                                                     const ConnectionConfig& config) {
  ConnectionConfig way = config;
  way.tools.clear();
  const std::string fingerprint = credentials.fingerprint(caller, way);
  auto& session = sessions_[to_text(json::array{caller.person, fingerprint, encode(way)})];
  if (session) return session;
  const Caller person{caller.workspace, caller.person, Scope::sandboxes};
  return session = std::make_shared<Session>(
             Session{person, way, fingerprint,
                     std::make_unique<McpClient>(
                         way.transport, std::bind_front(&Broker::open, this, person, way))});
}

Task<Result<UpstreamTools>> Broker::list_tools(Caller caller, ConnectionConfig config,
                                               std::stop_token stop) {
  // A stdio server may have to be installed first.
  const Use use(session_for(caller, config), config.transport == "stdio" ? 120s : 20s, stop);
  CO_RETURN_IF_ERROR(use.check_room());
  auto tools = co_await use.client().list_tools(use.token());
  if (!tools) co_return use.explain(tools.error());
  UpstreamTools allowed{use.client().version()};
  for (auto& tool : *tools) {
    if (config.allows(string_of(member(tool, "name")))) allowed.tools.push_back(std::move(tool));
  }
  co_return allowed;
}

Task<Result<json::value>> Broker::call_tool(Caller caller, ConnectionConfig config,
                                            std::string tool, json::object arguments,
                                            std::chrono::seconds timeout, std::stop_token stop) {
  if (!config.allows(tool)) {
    co_return Error{
        Code::denied,
        fmt::format("the connection {} does not allow the tool {}", config.name, quote(tool)),
        suggest(tool, Names(config.tools.begin(), config.tools.end()))};
  }
  const Use use(session_for(caller, config), timeout, stop);
  CO_RETURN_IF_ERROR(use.check_room());
  auto result = co_await use.client().call_tool(std::move(tool), std::move(arguments), use.token());
  if (result) co_return result;
  Error error = use.explain(result.error());
  if (error.code == Code::unavailable)
    error.remedy = "If the call reached it, it may have run. It was not repeated.";
  co_return error;
}

void Broker::revalidate() {
  std::erase_if(sessions_, [&](const auto& entry) {
    Session& session = *entry.second;
    const bool is_idle = session.calls == 0 && session.used + max_idle < Clock::now();
    if (!is_idle && exists(session.caller.workspace, session.config) &&
        credentials.fingerprint(session.caller, session.config) == session.fingerprint)
      return false;
    session.ended.request_stop();
    session.client->close();
    return true;
  });
}

Task<> Broker::sweep() {
  while (true) {
    co_await vault_.secret_removed.wait(after(1min));
    revalidate();
  }
}

}  // namespace paddock
