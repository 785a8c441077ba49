#include "features/connections/connection_handlers.h"

#include "api/connections.h"

namespace paddock {
namespace {

class ConnectionHandlers {
 public:
  ConnectionHandlers(Accounts& accounts, Broker& broker) : accounts_(accounts), broker_(broker) {}

  Task<Result<ConnectionConfig>> run(Call& call, api::PutConnection args) const {
    const auto config = completed(std::move(args));
    if (!config) co_return config;
    if (is_custom(*config))
      CO_RETURN_IF_ERROR(accounts_.expect_feature(call.caller, feature::custom_connections));
    co_return co_await broker_.put(call.caller.workspace, *config);
  }

  Task<Result<api::ListConnections::Reply>> run(Call& call, api::ListConnections /*args*/) const {
    api::ListConnections::Reply reply{.catalogue = {connection_catalogue()}};
    for (const auto& config : broker_.configs.list(call.caller.workspace))
      reply.connections.push_back({config, broker_.credentials.has(call.caller, config)});
    co_return reply;
  }

  Task<Result<ConnectionConfig>> run(Call& call, const api::DeleteConnection& args) const {
    return broker_.remove(call.caller.workspace, args.name);
  }

  Task<Result<api::BeginLogin::Reply>> run(Call& call, api::BeginLogin args) const {
    const auto config = find_for_login(args, call);
    if (!config) co_return config.error();
    if (config->auth != "browser-oauth") {
      CO_RETURN_IF_ERROR(co_await broker_.credentials.save_token(call.caller, *config, args.token));
      co_return api::BeginLogin::Reply{};
    }
    const auto start = co_await broker_.logins.begin(call.caller, *config, args.redirect_uri);
    if (!start) co_return start.error().during("the connection " + args.name);
    co_return api::BeginLogin::Reply{*start};
  }

  Task<Result<Empty>> run(Call& call, api::FinishLogin args) const {
    const auto config = find_for_login(args, call);
    if (!config) co_return config.error();
    CO_RETURN_IF_ERROR(co_await broker_.logins.finish(call.caller, *config, args, call.stop));
    co_return Empty{};
  }

  Task<Result<Empty>> run(Call& call, api::EndLogin args) const {
    const auto config = find_for_login(args, call);
    if (!config) co_return config.error();
    const std::string whose = config->credentials == "person" ? call.caller.person : "";
    CO_RETURN_IF_ERROR(
        co_await broker_.credentials.forget(call.caller.workspace, config->login, whose));
    broker_.revalidate();
    co_return Empty{};
  }

  Task<Result<api::TestConnection::Reply>> run(Call& call, api::TestConnection args) const {
    const auto config = find(args, call);
    if (!config) co_return config.error();
    call.mask.add(
        std::bind_front(&Credentials::values_for, &broker_.credentials, call.caller, *config));
    const auto listed = co_await broker_.list_tools(call.caller, *config, call.stop);
    if (!listed) co_return listed.error();
    api::TestConnection::Reply reply{listed->version};
    for (const auto& tool : listed->tools)
      reply.tools.emplace_back(string_of(member(tool, "name")));
    co_return reply;
  }

 private:
  Result<ConnectionConfig> find(const api::OnConnection& args, const Call& call) const {
    return broker_.configs.get(call.caller.workspace, args.name);
  }

  Result<ConnectionConfig> find_for_login(const api::OnConnection& args, const Call& call) const {
    auto config = find(args, call);
    if (config && config->auth == "none")
      return Error{Code::conflict, args.name + " needs no login", "Test it."};
    if (config && config->credentials == "workspace" && call.caller.scope < Scope::admin) {
      return Error{Code::denied, "the login of " + args.name + " serves the whole workspace",
                   "Ask an administrator."};
    }
    return config;
  }

  Accounts& accounts_;
  Broker& broker_;
};

}  // namespace

void register_connection_handlers(Dispatcher& dispatcher, Accounts& accounts, Broker& broker) {
  dispatcher.add(api::ConnectionOperations{}, ConnectionHandlers(accounts, broker));
}

}  // namespace paddock
