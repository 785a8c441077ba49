#include "server/server_commands.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/subcommand.h"
#include "server/backup.h"
#include "server/reset.h"
#include "server/serve.h"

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

Result<int> serve_command(const ParsedArgs& args) {
  auto settings = load_settings(args.text("config"));
  if (!settings) return settings.error();
  if (args.has("listen")) {
    const auto listen = parse_listen(args.text("listen"));
    if (!listen) return listen.error().during("--listen");
    settings->listen = *listen;
  }
  if (args.has("check")) {
    print_json(describe_settings(*settings));
    return 0;
  }

  if (settings->log_format == "json") log_as_json();
  const StateFolder state(args.state_dir);
  const auto announce = [&](const std::string& url) {
    tell_service_manager("READY=1");
    log("listening on {} and {}; the first API key is in {}", url, state.socket(), state.token());
    if (args.json) print(to_text({{"url", url}, {"socket", state.socket()}}));
  };
  return serve(state, {std::move(*settings), args.text("config"), args.has("any-port"), announce});
}

Result<int> reset(const ParsedArgs& args) {
  const StateFolder state(args.state_dir);
  if (!args.has("yes")) {
    return Error{Code::invalid_argument,
                 "this stops the gateway of " + state.path() + " and deletes all its sandboxes",
                 "Add --yes to do that."};
  }
  auto erased = require_root("Run `sudo paddock reset --yes`.");
  if (erased) erased = erase_state(state);
  if (!erased) return erased.error();
  return show(args, json::object{{"removed", state.path()}}, "Removed " + state.path() + ".");
}

Result<int> backup(const ParsedArgs& args) {
  auto done = require_root("Run it with sudo.");
  if (done) done = back_up(StateFolder(args.state_dir), args.text("file"));
  if (!done) return done.error();
  return show(args, json::object{{"file", args.text("file")}}, "Wrote " + args.text("file") + ".");
}

Result<int> restore(const ParsedArgs& args) {
  const StateFolder state(args.state_dir);
  auto done = require_root("Run it with sudo.");
  if (done) done = restore_backup(state, args.text("file"));
  if (!done) return done.error();
  return show(args, json::object{{"restored", state.path()}}, "Restored " + state.path() + ".");
}

}  // namespace

std::vector<Subcommand> server_commands() {
  return {
      {"serve",
       "Run the gateway, started as root",
       "sudo paddock serve",
       {{"--listen", "HOST:PORT (default: 127.0.0.1:7723)"},
        {"--config", "The settings (default: $PADDOCK_CONFIG or /etc/paddock/paddock.toml)"},
        flag("--any-port", "Take a free port if the chosen one is in use"),
        flag("--check", "Only read the settings, and print what they mean")},
       &serve_command},
      {"operator",
       "Serve a gateway as one of its hosts",
       "PADDOCK_URL=https://paddock.example.com PADDOCK_TOKEN=pdh_... paddock operator",
       {{"--region", "What its sandboxes report"},
        {"--runtime", "Docker's runtime, or Kubernetes' runtime class"},
        {"--config", "machine: settings, of which [host] counts"},
        {"--namespace", "Kubernetes: where sandboxes run (default: its own)"},
        {"--guest-image", "Kubernetes: the operator's own image"},
        {"--image-prefix", "Kubernetes: what stands before the name of a built-in image"},
        {"--storage-class", "Kubernetes: for the workspaces"},
        many("--node-selector", "Kubernetes: LABEL=VALUE"),
        {"--start-timeout", "Kubernetes: how long a pod may take to start (default: 2m)"},
        flag("--allow-open-network",
             "Kubernetes: serve even if the cluster does not enforce NetworkPolicy")},
       &operator_command},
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
