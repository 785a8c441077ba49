#pragma once

// Managing connections. Their use is in relay_operations.cpp.

#include "api/operation.h"
#include "base/codecs.h"

namespace paddock {

// How a workspace reaches another MCP server. It holds no credential.
struct ConnectionConfig {
  std::string name;
  std::string transport;
  std::string url;
  std::string command;
  std::string profile;
  Strings secrets;
  std::string auth;
  std::string header;
  std::string secret;
  std::string credentials;
  std::string client_id;
  std::string scope;
  Strings tools;
  std::string
      login;       // Names its logins in the vault. It changes whenever they must not be used on.
  std::string id;  // It stays through changes, and ends with the connection.

  template <class Record>
  static void describe_choices(Fields<Record>& fields) {
    using Self = ConnectionConfig;
    fields
        .required(
            "name", &Self::name,
            "Lowercase letters, digits and dashes. Alone, it names a server of the catalogue.")
        .audited(AuditRole::subject)
        .headline();
    fields.optional("transport", &Self::transport, "Default: stdio with a command, or else http.")
        .one_of({"http", "sse", "stdio"});
    fields.optional("url", &Self::url, "For http and sse.").audited().headline().max_bytes(2000);
    fields
        .optional("command", &Self::command,
                  "For stdio: a shell line, run in a sandbox of its own.")
        .audited()
        .headline()
        .max_bytes(4000);
    fields.optional("profile", &Self::profile, "That sandbox's profile.").max_bytes(63);
    fields.optional("secrets", &Self::secrets, "For that command: NAME or NAME:MODE.")
        .max_bytes(2000);
    fields.optional("auth", &Self::auth, "Default none.")
        .one_of({"none", "browser-oauth", "cli-session", "env-bearer", "custom-header",
                 "github-token"});
    fields.optional("header", &Self::header, "For custom-header: its name.").max_bytes(100);
    fields
        .optional("secret", &Self::secret,
                  "A secret of the vault to send, in place of a login. For browser-oauth: the "
                  "client's secret.")
        .max_bytes(100);
    fields
        .optional("credentials", &Self::credentials,
                  "Whose the login is. Default: person for browser-oauth and cli-session.")
        .one_of({"workspace", "person"});
    fields
        .optional("client_id", &Self::client_id,
                  "For browser-oauth, where a client cannot register itself.")
        .max_bytes(2000);
    fields
        .optional("scope", &Self::scope,
                  "For browser-oauth, in place of the scopes that the server names.")
        .audited()
        .max_bytes(2000);
    fields.optional("tools", &Self::tools, "The only tools that agents get. Default: all.")
        .max_bytes(16'000);
  }
  static void describe(Fields<ConnectionConfig>& fields) {
    describe_choices(fields);
    fields.required("id", &ConnectionConfig::id, "Its con_ id.").audited(AuditRole::subject);
    fields.required("login", &ConnectionConfig::login, "It changes when its logins end.");
  }

  [[nodiscard]] bool allows(std::string_view tool) const {
    return tools.empty() || std::ranges::count(tools, tool) > 0;
  }
};

struct LoginStart {
  std::string state;
  std::string url;
  std::string user_code;
};

// What the issuer sent back through the browser. Only `state`, for a device code.
struct LoginAnswer {
  std::string state;
  std::string code;
  std::string iss;
  std::string error;
};

}  // namespace paddock

namespace paddock::api {

struct OnConnection {
  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnConnection::name, "The connection.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(63);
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
};

struct DeleteConnection : OnConnection {
  static constexpr OperationInfo info{
      .name = "connection_delete",
      .summary = "Remove a connection with its logins, at once and for every sandbox.",
      .route = "DELETE /v1/connections/{name}",
      .effect = Effect::replaces,
      .scope = Scope::admin};
  using Reply = ConnectionConfig;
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
    fields.optional("token", &BeginLogin::token, "For any auth but browser-oauth.").sensitive();
    fields
        .optional("redirect_uri", &BeginLogin::redirect_uri,
                  "Where the browser comes back to you. Without it, the sign-in is by device code.")
        .max_bytes(2000);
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
    fields.optional("code", &FinishLogin::code, "As the browser brought it.")
        .headline()
        .max_bytes(8000);
    fields.optional("iss", &FinishLogin::iss, "Likewise.").max_bytes(2000);
    fields.optional("error", &FinishLogin::error, "Likewise.").max_bytes(2000);
  }
};

struct EndLogin : OnConnection {
  static constexpr OperationInfo info{.name = "connection_logout",
                                      .summary = "Remove a connection's login, at once.",
                                      .route = "DELETE /v1/connections/{name}/login",
                                      .effect = Effect::replaces};
  using Reply = Empty;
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
};

using ConnectionOperations = OperationList<PutConnection, ListConnections, DeleteConnection,
                                           BeginLogin, FinishLogin, EndLogin, TestConnection>;

}  // namespace paddock::api
