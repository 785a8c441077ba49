// Managing connections. Their use is in relay_operations.cpp.

#include "operations/catalog.h"
#include "operations/masking.h"
#include "operations/services.h"

namespace paddock {
namespace {

struct OnConnection {
  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnConnection::name, "The connection.").max_bytes(63);
  }

  [[nodiscard]] Result<ConnectionConfig> find(const Call& call) const {
    return call.services.broker.configs.get(call.caller.workspace, name);
  }

  [[nodiscard]] Result<ConnectionConfig> find_for_login(const Call& call) const {
    auto config = find(call);
    if (config && config->auth == "none")
      return Error{Code::conflict, name + " needs no login", "Test it."};
    if (config && config->credentials == "workspace" && call.caller.scope < Scope::admin) {
      return Error{Code::denied, "the login of " + name + " serves the whole workspace",
                   "Ask an administrator."};
    }
    return config;
  }
};

struct PutConnection : ConnectionConfig {
  static constexpr OperationInfo info{.name = "connection_put",
                                      .summary =
                                          "Add a connection to an MCP server, or replace it. "
                                          "Sandboxes get it when they next start.",
                                      .route = "PUT /v1/connections/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::admin};
  using Reply = ConnectionConfig;

  static void describe(Fields<PutConnection>& fields) { describe_choices(fields); }

  static Task<Result<Reply>> run(Call& call, PutConnection args) {
    const auto config = completed(std::move(args));
    if (!config) co_return config;
    if (auto has = config->is_custom() ? call.services.accounts.expect_feature(
                                             call.caller, feature::custom_connections)
                                       : Result<>();
        !has)
      co_return has.error();
    co_return co_await call.services.broker.put(call.caller.workspace, *config);
  }
};

struct ConnectionView : ConnectionConfig {
  bool signed_in = false;

  static void describe(Fields<ConnectionView>& fields) {
    describe_choices(fields);
    fields.required("signed_in", &ConnectionView::signed_in);
  }
};

struct ListConnections {
  static constexpr OperationInfo info{
      .name = "connection_list",
      .summary = "List the workspace's connections, and the servers that install by name.",
      .route = "GET /v1/connections",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<ConnectionView> connections;
    Document catalogue;

    static void describe(Fields<Reply>& fields) {
      fields.required("connections", &Reply::connections,
                      "Each as it was put, and with signed_in.");
      fields.required("catalogue", &Reply::catalogue, "By name, each with url and auth.");
    }
  };

  static void describe(Fields<ListConnections>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, ListConnections /*args*/) {
    const Broker& broker = call.services.broker;
    Reply reply{.catalogue = {connection_catalogue()}};
    for (const auto& config : broker.configs.list(call.caller.workspace))
      reply.connections.push_back({config, broker.credentials.has(call.caller, config)});
    co_return reply;
  }
};

struct DeleteConnection : OnConnection {
  static constexpr OperationInfo info{
      .name = "connection_delete",
      .summary = "Remove a connection with its logins, at once and for every sandbox.",
      .route = "DELETE /v1/connections/{name}",
      .effect = Effect::replaces,
      .scope = Scope::admin};
  using Reply = ConnectionConfig;

  static Task<Result<Reply>> run(Call& call, const DeleteConnection& args) {
    return call.services.broker.remove(call.caller.workspace, args.name);
  }
};

struct BeginLogin : OnConnection {
  static constexpr OperationInfo info{
      .name = "connection_login",
      .summary = "Store a connection's token, or begin its OAuth sign-in.",
      .route = "POST /v1/connections/{name}/login",
      .effect = Effect::changes,
      .watched = false};
  std::string token;
  std::string redirect_uri;

  struct Reply : LoginStart {
    static void describe(Fields<Reply>& fields) {
      fields.optional("url", &Reply::url, "For the person to open.");
      fields.optional("user_code", &Reply::user_code, "For them to enter there.");
      fields.optional("state", &Reply::state, "To finish the sign-in with.");
    }
  };

  static void describe(Fields<BeginLogin>& fields) {
    OnConnection::describe(fields);
    fields.optional("token", &BeginLogin::token, "For any auth but browser-oauth.");
    fields
        .optional("redirect_uri", &BeginLogin::redirect_uri,
                  "Where the browser comes back to you. Without it, the sign-in is by device code.")
        .max_bytes(2000);
  }

  static Task<Result<Reply>> run(Call& call, BeginLogin args) {
    const auto config = args.find_for_login(call);
    if (!config) co_return config.error();
    if (config->auth != "browser-oauth") {
      if (auto saved = co_await call.services.broker.credentials.save_token(call.caller, *config,
                                                                            args.token);
          !saved)
        co_return saved.error();
      co_return Reply{};
    }
    const auto start =
        co_await call.services.broker.logins.begin(call.caller, *config, args.redirect_uri);
    if (!start) co_return start.error().during("the connection " + args.name);
    co_return Reply{*start};
  }
};

struct FinishLogin : OnConnection, LoginAnswer {
  static constexpr OperationInfo info{
      .name = "connection_login_finish",
      .summary = "Finish an OAuth sign-in. With a device code, this waits for the person.",
      .route = "PUT /v1/connections/{name}/login",
      .effect = Effect::changes,
      .watched = false};
  using Reply = Empty;

  static void describe(Fields<FinishLogin>& fields) {
    OnConnection::describe(fields);
    fields.required("state", &FinishLogin::state, "Of that sign-in.").max_bytes(100);
    fields.optional("code", &FinishLogin::code, "As the browser brought it.").max_bytes(8000);
    fields.optional("iss", &FinishLogin::iss, "Likewise.").max_bytes(2000);
    fields.optional("error", &FinishLogin::error, "Likewise.").max_bytes(2000);
  }

  static Task<Result<Reply>> run(Call& call, FinishLogin args) {
    const auto config = args.find_for_login(call);
    if (!config) co_return config.error();
    if (auto done =
            co_await call.services.broker.logins.finish(call.caller, *config, args, call.stop);
        !done)
      co_return done.error();
    co_return Empty{};
  }
};

struct EndLogin : OnConnection {
  static constexpr OperationInfo info{.name = "connection_logout",
                                      .summary = "Remove a connection's login, at once.",
                                      .route = "DELETE /v1/connections/{name}/login",
                                      .effect = Effect::replaces};
  using Reply = Empty;

  static Task<Result<Reply>> run(Call& call, EndLogin args) {
    const auto config = args.find_for_login(call);
    if (!config) co_return config.error();
    const std::string whose = config->credentials == "person" ? call.caller.person : "";
    if (auto gone = co_await call.services.broker.credentials.forget(call.caller.workspace,
                                                                     config->login, whose);
        !gone)
      co_return gone.error();
    call.services.broker.revalidate();
    co_return Empty{};
  }
};

struct TestConnection : OnConnection {
  static constexpr OperationInfo info{
      .name = "connection_test",
      .summary = "Connect to the server, and list the tools that agents would get.",
      .route = "POST /v1/connections/{name}/test",
      .effect = Effect::fetches};

  struct Reply {
    std::string version;
    Strings tools;

    static void describe(Fields<Reply>& fields) {
      fields.required("version", &Reply::version, "Of the protocol.");
      fields.required("tools", &Reply::tools, "Their names.");
    }
  };

  static Task<Result<Reply>> run(Call& call, TestConnection args) {
    const auto config = args.find(call);
    if (!config) co_return config.error();
    call.mask.add(std::bind_front(&Credentials::values_for, &call.services.broker.credentials,
                                  call.caller, *config));
    const auto listed = co_await call.services.broker.list_tools(call.caller, *config, call.stop);
    if (!listed) co_return listed.error();
    Reply reply{listed->version};
    for (const auto& tool : listed->tools)
      reply.tools.emplace_back(string_of(member(tool, "name")));
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> connection_operations() {
  return {declare<PutConnection>(), declare<ListConnections>(), declare<DeleteConnection>(),
          declare<BeginLogin>(),    declare<FinishLogin>(),     declare<EndLogin>(),
          declare<TestConnection>()};
}

}  // namespace paddock
