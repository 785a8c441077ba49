#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/connect.h"
#include "cli/verb.h"
#include "client/local_disk.h"
#include "gateway/backup.h"
#include "gateway/serve.h"
#include "mcp/stdio_transport.h"

namespace paddock::cli {
namespace {

// systemd waits for this.
void tell_service_manager(std::string_view news) {
  const std::string path = environment_variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), news.data(), news.size(), 0, reinterpret_cast<const sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + path.size());
}

Result<int> serve_command(const Typed& typed) {
  auto settings = load_settings(typed.text("config"));
  if (!settings) return settings.error();
  if (typed.has("listen")) {
    const auto listen = parse_listen(typed.text("listen"));
    if (!listen) return listen.error().during("--listen");
    settings->listen = *listen;
  }
  if (typed.has("check")) {
    print_json(describe_settings(*settings));
    return 0;
  }

  if (settings->log_format == "json") log_as_json();
  const StateFolder state(typed.state_dir);
  const auto announce = [&](const std::string& url) {
    tell_service_manager("READY=1");
    log("listening on {} and {}; the first API key is in {}", url, state.socket(), state.token());
    if (typed.json) print(to_text({{"url", url}, {"socket", state.socket()}}));
  };
  return serve(state,
               {std::move(*settings), typed.text("config"), typed.has("any-port"), announce});
}

Result<int> reset(const Typed& typed) {
  const StateFolder state(typed.state_dir);
  if (!typed.has("yes")) {
    return Error{Code::invalid_argument,
                 "this stops the gateway of " + state.path() + " and deletes all its sandboxes",
                 "Add --yes to do that."};
  }
  auto erased = require_root("Run `sudo paddock reset --yes`.");
  if (erased) erased = state.erase();
  if (!erased) return erased.error();
  return show(typed, json::object{{"removed", state.path()}}, "Removed " + state.path() + ".");
}

Task<Result<>> serve_mcp(Typed typed) {
  auto toolset = mcp::choose_toolsets(typed.text("tools"));
  if (!toolset) co_return toolset.error();
  const auto client = make_client(typed);
  if (!client) co_return client.error();
  auto invoke =
      client::with_local_disk(invoker_of(*client), typed.all("allow-dir"), typed.has("never-home"));
  if (!invoke) co_return invoke.error();
  co_await mcp::serve_stdio(std::move(*toolset), std::move(*invoke), typed.text("sandbox"));
  co_return Result<>();
}

// Standard output belongs to the protocol, so no failure is printed there.
Task<Result<int>> mcp_command(Typed typed) {
  const auto served = co_await serve_mcp(std::move(typed));
  co_return served ? 0 : fail({}, served.error());
}

Result<int> backup(const Typed& typed) {
  auto done = require_root("Run it with sudo.");
  if (done) done = back_up(StateFolder(typed.state_dir), typed.text("file"));
  if (!done) return done.error();
  return show(typed, json::object{{"file", typed.text("file")}},
              "Wrote " + typed.text("file") + ".");
}

Result<int> restore(const Typed& typed) {
  const StateFolder state(typed.state_dir);
  auto done = require_root("Run it with sudo.");
  if (done) done = restore_backup(state, typed.text("file"));
  if (!done) return done.error();
  return show(typed, json::object{{"restored", state.path()}}, "Restored " + state.path() + ".");
}

}  // namespace

std::vector<Verb> gateway_verbs() {
  return {
      {"mcp",
       "Serve MCP on standard input and output",
       "claude mcp add paddock -- paddock mcp",
       {{"--tools", "Toolsets, with commas (default: sandbox)"},
        {"--sandbox", "Where the agent toolset works (default: a new one)"},
        many("--allow-dir",
             "A folder that uploads and downloads may use (default: this one, unless it is your "
             "home folder or above it)"),
        flag("--never-home", "Pass over an --allow-dir that is your home folder or above it")},
       &mcp_command},
      {"serve",
       "Run the gateway, started as root",
       "sudo paddock serve",
       {{"--listen", "HOST:PORT (default: 127.0.0.1:7723)"},
        {"--config", "The settings (default: $PADDOCK_CONFIG or /etc/paddock/paddock.toml)"},
        flag("--any-port", "Take a free port if the chosen one is in use"),
        flag("--check", "Only read the settings, and print what they mean")},
       &serve_command},
      {"doctor",
       "Check this machine by starting and forking a real sandbox",
       "sudo paddock doctor",
       {},
       &doctor_command},
      {"reset",
       "Stop a gateway and remove its sandboxes and state",
       "sudo paddock reset --yes",
       {flag("--yes", "Really do it")},
       &reset},
      {"backup create",
       "Archive a gateway's state with its sandboxes, also while it serves",
       "sudo paddock backup create paddock.tar.zst",
       {{"file", "Its ending chooses the compression"}},
       &backup},
      {"backup restore",
       "Unpack a backup into a new state folder",
       "sudo paddock backup restore paddock.tar.zst",
       {{"file", "The backup"}},
       &restore},
  };
}

}  // namespace paddock::cli
