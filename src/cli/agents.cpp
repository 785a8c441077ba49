#include "cli/agents.h"

#include "base/fields.h"
#include "base/files.h"
#include "os/process.h"

namespace paddock::cli {
namespace {

// A minute more than a command has by default.
constexpr std::int64_t call_seconds = 660;

// On a machine that VS Code reaches remotely, such as through WSL or ssh, it has another folder.
std::string vscode_folder(const std::string& home) {
  const std::string own = environment_variable("XDG_CONFIG_HOME", home + "/.config") + "/Code/User";
  const std::string remote = home + "/.vscode-server/data/User";
  return !exists(own) && exists(remote) ? remote : own;
}

json::object running(const Strings& command) {
  return {{"command", command.at(0)},
          {"args", encode(Strings(command.begin() + 1, command.end()))}};
}

json::object with_type(const Strings& command, const std::string& url) {
  json::object server{{"type", url.empty() ? "stdio" : "http"}};
  for (const auto& entry : url.empty() ? running(command) : json::object{{"url", url}})
    server.insert(entry);
  return server;
}

// It would give a call only a minute, and passes on only the variables that are named.
json::object for_codex(const Strings& command, const std::string& url) {
  json::object server = url.empty() ? running(command) : json::object{{"url", url}};
  if (url.empty()) {
    server["env_vars"] = {"PADDOCK_URL",    "PADDOCK_TOKEN", "PADDOCK_STATE_DIR",
                          "PADDOCK_CONFIG", "PADDOCK_CACHE", "PADDOCK_NO_START",
                          "SSL_CERT_FILE",  "SSL_CERT_DIR"};
  }
  server["tool_timeout_sec"] = call_seconds;
  return server;
}

// It hides a variable with TOKEN in its name from a server, unless the entry names it.
json::object for_gemini(const Strings& command, const std::string& url) {
  json::object server = url.empty() ? running(command) : json::object{{"httpUrl", url}};
  if (url.empty() && !environment_variable("PADDOCK_TOKEN").empty())
    server["env"].emplace_object()["PADDOCK_TOKEN"] = "$PADDOCK_TOKEN";
  server["timeout"] = 1000 * call_seconds;
  return server;
}

}  // namespace

Result<AgentEntry> entry_for(const std::string& agent, Strings command, const std::string& url) {
  const std::string home = environment_variable("HOME");
  if (home.empty()) return Error{Code::invalid_argument, "HOME is not set", "Set it."};
  if (agent == "claude") {
    return AgentEntry{environment_variable("CLAUDE_CONFIG_DIR", home) + "/.claude.json",
                      "mcpServers", with_type(command, url)};
  }
  if (agent == "codex") {
    return AgentEntry{environment_variable("CODEX_HOME", home + "/.codex") + "/config.toml", "",
                      for_codex(command, url)};
  }
  if (agent == "cursor") {
    // It starts a server in the home folder, and fills this in with the project that is open.
    command.insert(command.end(), {"--allow-dir", "${workspaceFolder}", "--never-home"});
    return AgentEntry{home + "/.cursor/mcp.json", "mcpServers", with_type(command, url)};
  }
  if (agent == "gemini") {
    return AgentEntry{environment_variable("GEMINI_CLI_HOME", home) + "/.gemini/settings.json",
                      "mcpServers", for_gemini(command, url)};
  }
  if (agent == "vscode")
    return AgentEntry{vscode_folder(home) + "/mcp.json", "servers", with_type(command, url)};
  return Error{Code::invalid_argument, "there is no agent " + quote(agent),
               suggest(agent, {"claude", "codex", "cursor", "gemini", "vscode", "e2b"})};
}

}  // namespace paddock::cli
