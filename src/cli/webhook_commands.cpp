#include "base/fields.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> set_webhook(ParsedArgs args) {
  json::object arguments = given(args, {"name", "url"});
  arguments["events"] = all_given(args, "event");
  arguments["new_secret"] = args.has("new-secret");
  const auto webhook = co_await call_once(args, "webhook_put", arguments);
  if (!webhook) co_return webhook.error();
  const std::string secret = cell(*webhook, "secret");
  if (!secret.empty() && !args.json) remark("this secret signs its events, and is shown only now");
  co_return show(args, *webhook, secret.empty() ? cell(*webhook, "name") : secret);
}

Task<Result<int>> list_webhooks(ParsedArgs args) {
  return print_list(std::move(args), "webhook_list", {}, "webhooks", "name url events");
}

Task<Result<int>> list_deliveries(ParsedArgs args) {
  const auto reply = co_await call_once(args, "webhook_deliveries", given(args, {"name", "limit"}));
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"ID", "EVENT", "WHEN", "STATUS", "ATTEMPTS", "RESULT"}};
  for (const auto& one : items_in(*reply, "deliveries")) {
    const json::value& event = member(one, "event");
    rows.push_back({cell(one, "id"), cell(event, "type"), time_cell(event, "timestamp"),
                    cell(one, "status"), cell(one, "attempts"), cell(one, "result")});
  }
  co_return show(args, *reply, rows);
}

Task<Result<int>> remove_webhooks(ParsedArgs args) {
  return for_each(std::move(args), "name", "webhook_delete");
}

}  // namespace

std::vector<Subcommand> webhook_commands() {
  return {
      {"webhook set,add",
       "Have the workspace's events posted to a URL, and print the secret that signs them",
       "paddock webhook set alerts https://hooks.example.com/paddock --event sandbox.limit_hit",
       {{"name", "Lowercase letters, digits and dashes"},
        {"url", "Where they go"},
        many("--event", "Only these, such as sandbox.ready (default: all)"),
        flag("--new-secret", "Replace the secret of one that exists")},
       &set_webhook},
      {"webhook ls,list", "List webhooks", "paddock webhook ls", {}, &list_webhooks},
      {"webhook deliveries",
       "List what was sent to a webhook, and what came of it",
       "paddock webhook deliveries alerts",
       {{"name", "Its name"}, {"--limit", "How many (default: 50)"}},
       &list_deliveries},
      {"webhook rm,delete",
       "Remove webhooks",
       "paddock webhook rm alerts",
       {many("name", "Their names")},
       &remove_webhooks},
  };
}

}  // namespace paddock::cli
