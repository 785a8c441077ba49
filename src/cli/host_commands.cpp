#include "base/units.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> change(ParsedArgs args, std::string_view operation, json::object arguments) {
  arguments["name"] = args.text("name");
  const auto host = co_await call_once(args, operation, std::move(arguments));
  if (!host) co_return host.error();
  const std::string token = cell(*host, "token");
  if (token.empty()) co_return show(args, *host, cell(*host, "name"));
  const std::vector<Strings> lines{{"token: " + token},
                                   {"It is shown only now. On the host, run:"},
                                   {"  " + cell(*host, "command")}};
  co_return show(args, *host, lines);
}

Task<Result<int>> add_host(ParsedArgs args) {
  return change(args, "host_add",
                {{"kind", args.text("kind")}, {"never_sleep", args.has("never-sleep")}});
}
Task<Result<int>> drain(ParsedArgs args) {
  return change(args, "host_update", {{"draining", !args.has("undo")}});
}
Task<Result<int>> renew(ParsedArgs args) {
  return change(std::move(args), "host_update", {{"token", "renew"}});
}
Task<Result<int>> revoke(ParsedArgs args) {
  return change(std::move(args), "host_update", {{"token", "revoke"}});
}
Task<Result<int>> remove_host(ParsedArgs args) {
  return for_each(std::move(args), "name", "host_delete");
}

Task<Result<int>> list_hosts(ParsedArgs args) {
  const auto reply = co_await call_once(args, "host_list", {});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "KIND", "STATUS", "RUNNING", "SANDBOXES", "CPUS", "MEMORY"}};
  for (const auto& one : items_in(*reply, "hosts")) {
    const auto memory = number_in(one, "memory_bytes");
    rows.push_back({cell(one, "name"), cell(one, "kind"),
                    cell(one, "status") + (member(one, "draining") == true ? ", draining" : ""),
                    cell(one, "running"), cell(one, "sandboxes"),
                    memory > 0 ? cell(one, "cpus") : "", memory > 0 ? rough_size(memory) : ""});
  }
  co_return show(args, *reply, rows);
}

}  // namespace

std::vector<Subcommand> host_commands() {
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
  };
}

}  // namespace paddock::cli
