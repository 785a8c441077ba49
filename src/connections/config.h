#pragma once

#include "base/fields.h"
#include "base/process.h"
#include "net/address.h"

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
    fields.required(
        "name", &Self::name,
        "Lowercase letters, digits and dashes. Alone, it names a server of the catalogue.");
    fields.optional("transport", &Self::transport, "Default: stdio with a command, or else http.")
        .one_of({"http", "sse", "stdio"});
    fields.optional("url", &Self::url, "For http and sse.").max_bytes(2000);
    fields
        .optional("command", &Self::command,
                  "For stdio: a shell line, run in a sandbox of its own.")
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
        .max_bytes(2000);
    fields.optional("tools", &Self::tools, "The only tools that agents get. Default: all.")
        .max_bytes(16'000);
  }
  static void describe(Fields<ConnectionConfig>& fields);

  [[nodiscard]] bool allows(std::string_view tool) const {
    return tools.empty() || std::ranges::count(tools, tool) > 0;
  }
  // Of its URL, with the port.
  [[nodiscard]] HostPort place() const;
  [[nodiscard]] bool is_custom() const;
};

// By name, each with its url and auth.
const json::object& connection_catalogue();
// Fills in the defaults, and refuses choices that do not go together.
Result<ConnectionConfig> completed(ConnectionConfig config);

}  // namespace paddock
