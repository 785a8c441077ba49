#include "base/units.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> change(Typed typed, std::string_view operation, json::object arguments) {
  arguments["name"] = typed.text("name");
  const auto host = co_await call_once(typed, operation, std::move(arguments));
  if (!host) co_return host.error();
  const std::string token = cell(*host, "token");
  co_return show(typed, *host,
                 token.empty()
                     ? cell(*host, "name")
                     : "token: " + token + "\nIt is shown only now. On the host, run:\n  " +
                           cell(*host, "command"));
}

Task<Result<int>> add_host(Typed typed) {
  return change(typed, "host_add",
                {{"kind", typed.text("kind")}, {"never_sleep", typed.has("never-sleep")}});
}
Task<Result<int>> drain(Typed typed) {
  return change(typed, "host_update", {{"draining", !typed.has("undo")}});
}
Task<Result<int>> renew(Typed typed) {
  return change(std::move(typed), "host_update", {{"token", "renew"}});
}
Task<Result<int>> revoke(Typed typed) {
  return change(std::move(typed), "host_update", {{"token", "revoke"}});
}
Task<Result<int>> remove_host(Typed typed) {
  return for_each(std::move(typed), "name", "host_delete");
}

Task<Result<int>> list_hosts(Typed typed) {
  const auto reply = co_await call_once(typed, "host_list", {});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "KIND", "STATUS", "RUNNING", "SANDBOXES", "CPUS", "MEMORY"}};
  for (const auto& one : items_in(*reply, "hosts")) {
    const auto memory = number_in(one, "memory_bytes");
    rows.push_back({cell(one, "name"), cell(one, "kind"),
                    cell(one, "status") + (member(one, "draining") == true ? ", draining" : ""),
                    cell(one, "running"), cell(one, "sandboxes"),
                    memory > 0 ? cell(one, "cpus") : "", memory > 0 ? rough_size(memory) : ""});
  }
  co_return show(typed, *reply, rows);
}

}  // namespace

std::vector<Verb> host_verbs() {
  const Option name{"name", "The host"};
  return {
      {"host add",
       "Add a host, and print how its operator joins",
       "paddock host add builds --kind local-docker-operator",
       {name,
        {"--kind", "local-docker-operator, kubernetes-operator or machine"},
        flag("--never-sleep", "Its sandboxes run until they are stopped")},
       &add_host},
      {"host ls,list",
       "List hosts, with their health and capacity",
       "paddock host ls",
       {},
       &list_hosts},
      {"host drain",
       "Give a host no new sandboxes",
       "paddock host drain builds",
       {name, flag("--undo", "Use it again")},
       &drain},
      {"host token", "Replace a host's token", "paddock host token builds", {name}, &renew},
      {"host revoke",
       "End a host's token, and cut its operator off",
       "paddock host revoke builds",
       {name},
       &revoke},
      {"host rm,delete",
       "Remove hosts that have no sandboxes",
       "paddock host rm builds",
       {many("name", "Their names")},
       &remove_host},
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
  };
}

}  // namespace paddock::cli
