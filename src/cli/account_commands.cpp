#include "base/units.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

const Option workspace_option{"-w,--workspace", "Another than your own"};

std::vector<Option> with_limits(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--running", "Sandboxes that run at once. Any limit can be `unlimited`"},
       {"--total", "Sandboxes in all"},
       {"--disk", "The sum of their disk limits, such as 500GB"},
       {"--keep", "How long an unused one is kept, such as 30d"},
       {"--features", "Of desktop, custom-connections and own-hosts, with commas, or none"}});
  return options;
}

Result<json::value> limit_in(const ParsedArgs& args, std::string_view option) {
  const std::string text = args.text(option);
  if (lowercase(text) == "unlimited") return nullptr;
  if (option == "features") return text == "none" ? json::array() : all_given(args, option);
  if (option == "running" || option == "total") return json::value(text);
  const auto number = option == "disk" ? parse_size(text) : seconds_in(args, option);
  if (!number) return number.error();
  return *number;
}

// Changes the limits that were typed, and keeps the others.
Task<Result<int>> put(ParsedArgs args, std::string kind, json::object arguments,
                      std::string field) {
  const auto listed = co_await call_once(args, kind + "_list", given(args, {"workspace"}));
  if (!listed) co_return listed.error();
  json::object& limits = arguments[field].emplace_object();
  for (const auto& one : items_in(*listed, kind + "s")) {
    if (cell(one, "name") == lowercase(args.text("name"))) limits = member(one, field).as_object();
  }
  for (const auto& [option, key] : StringMap{{"running", "running"},
                                             {"total", "total"},
                                             {"disk", "disk_bytes"},
                                             {"keep", "keep_seconds"},
                                             {"features", "features"}}) {
    if (!args.has(option)) continue;
    auto value = limit_in(args, option);
    if (!value) co_return value.error();
    limits[key] = std::move(*value);
  }
  const auto reply = co_await call_once(args, kind + "_put", std::move(arguments));
  if (!reply) co_return reply.error();
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<int>> put_workspace(ParsedArgs args) {
  return put(args, "workspace", given(args, {"name"}),
             args.has("per-person") ? "person_limits" : "limits");
}
Task<Result<int>> list_workspaces(ParsedArgs args) {
  return print_list(std::move(args), "workspace_list", {}, "workspaces",
                    "name limits person_limits");
}
Task<Result<int>> remove_workspace(ParsedArgs args) {
  return for_each(std::move(args), "name", "workspace_delete");
}

Task<Result<int>> put_user(ParsedArgs args) {
  json::object arguments = given(args, {"name", "scope", "workspace"});
  arguments["reset_sign_in"] = args.has("reset-sign-in");
  return put(args, "user", std::move(arguments), "limits");
}
Task<Result<int>> list_users(ParsedArgs args) {
  return print_list(args, "user_list", given(args, {"workspace"}), "users", "name scope limits");
}
Task<Result<int>> remove_user(ParsedArgs args) {
  return for_each(args, "name", "user_delete", given(args, {"workspace"}));
}

Task<Result<int>> add_key(ParsedArgs args) {
  const auto arguments = with_ttl(args, given(args, {"person", "scope", "label", "workspace"}));
  if (!arguments) co_return arguments.error();
  const auto reply = co_await call_once(args, "key_create", *arguments);
  if (!reply) co_return reply.error();
  if (!args.json)
    remark(cell(*reply, "id") + " has the scope " + cell(*reply, "scope") +
           ", and is shown only now");
  co_return show(args, *reply, cell(*reply, "key"));
}

Task<Result<int>> list_keys(ParsedArgs args) {
  return print_list(args, "key_list", given(args, {"workspace"}), "keys",
                    "id person scope label client created_at expires_at");
}
Task<Result<int>> revoke_key(ParsedArgs args) {
  return for_each(args, "id", "key_revoke", given(args, {"workspace"}));
}

Task<Result<int>> put_environment(ParsedArgs args) {
  const json::object arguments{{"name", args.text("name")},
                               {"env", encode(variables_in(args))},
                               {"secrets", all_given(args, "secret")}};
  const auto reply = co_await call_once(args, "environment_put", arguments);
  if (!reply) co_return reply.error();
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<int>> list_environments(ParsedArgs args) {
  return print_list(std::move(args), "environment_list", {}, "environments", "name env secrets");
}
Task<Result<int>> remove_environment(ParsedArgs args) {
  return for_each(std::move(args), "name", "environment_delete");
}

// After an empty line, with sizes for people in place of the last column's bytes.
void print_sizes(const json::value& reply, std::string_view key, std::string_view columns,
                 const char* heading) {
  constexpr std::size_t max_rows = 11;
  auto rows = table_of(reply, key, columns);
  if (rows.size() == 1) return;
  rows.resize(std::min(rows.size(), max_rows));
  for (Strings& row : rows) row.back() = rough_size(parse_integer(row.back()).value_or(0));
  rows[0].front() = heading;
  rows[0].back() = "SIZE";
  print("");
  print_table(rows);
}

Task<Result<int>> usage(ParsedArgs args) {
  const std::string by = args.has("by") ? args.text("by") : "sandbox";
  const auto reply = co_await call_once(args, "usage_get", given(args, {"by", "since", "until"}));
  if (!reply) co_return reply.error();
  auto rows =
      table_of(*reply, "rows",
               by == "branch" || by == "pr" ? "key repo cpu_seconds cost" : "key cpu_seconds cost");
  rows[0][0] = table_of(nullptr, "", by)[0][0];
  const int code = show(args, *reply, rows);
  if (!args.json && !args.has("by")) {
    print_sizes(*reply, "storage", "kind count bytes", "STORED");
    print_sizes(*reply, "largest", "kind name person bytes", "LARGEST");
  }
  co_return code;
}

Task<Result<int>> audit(ParsedArgs args) {
  return print_list(args, "audit_list", given(args, {"person", "limit"}), "entries",
                    "at person action subject detail result");
}

}  // namespace

std::vector<Subcommand> account_commands() {
  const Option names = many("name", "Their names");
  const Option scope{"--scope", "read-only, sandboxes, full or admin"};
  return {
      {"workspace add,set", "Add a workspace, or change its limits",
       "paddock workspace add acme --running 20\npaddock workspace set acme --per-person --running "
       "3",
       with_limits(
           {{"name", "Its name"}, flag("--per-person", "The limits are for each person in it")}),
       &put_workspace},
      {"workspace ls,list", "List workspaces", "paddock workspace ls", {}, &list_workspaces},
      {"workspace rm,delete",
       "Remove empty workspaces",
       "paddock workspace rm acme",
       {names},
       &remove_workspace},
      {"user add,set", "Add a person, or change their scope or limits",
       "paddock user add lead@example.com --workspace acme --scope admin",
       with_limits({{"name", "A login, or the email address that they sign in with"},
                    scope,
                    flag("--reset-sign-in", "Forget their account at the OpenID provider"),
                    workspace_option}),
       &put_user},
      {"user ls,list", "List people", "paddock user ls", {workspace_option}, &list_users},
      {"user rm,delete",
       "Remove people, with their keys",
       "paddock user rm lead@example.com",
       {names, workspace_option},
       &remove_user},
      {"key add,create,new",
       "Make an API key, and print it",
       "paddock key add --scope sandboxes --label ci --ttl 90d",
       {{"[person]", "Whose it is (default: yours)"},
        scope,
        {"--label", "What it is for"},
        {"--ttl", "When it expires, such as 90d"},
        workspace_option},
       &add_key},
      {"key ls,list", "List keys", "paddock key ls", {workspace_option}, &list_keys},
      {"key rm,revoke",
       "Revoke keys, at once",
       "paddock key rm key_0123456789abcdef",
       {many("id", "Their ids"), workspace_option},
       &revoke_key},
      {"environment set,add",
       "Name a set of variables and secrets",
       "paddock environment set staging -e REGION=eu -s API_TOKEN",
       {{"name", "Its name"},
        many("-e,--env", "NAME=VALUE"),
        many("-s,--secret", "NAME or NAME:MODE")},
       &put_environment},
      {"environment ls,list",
       "List environments",
       "paddock environment ls",
       {},
       &list_environments},
      {"environment rm,delete",
       "Remove environments",
       "paddock environment rm staging",
       {names},
       &remove_environment},
      {"usage",
       "Sum up CPU-seconds and their cost, and without --by what takes up disk",
       "paddock usage --by repo --since 2027-01-01",
       {{"--by", "repo, branch, pr, sandbox or person"},
        {"--since", "The first day, in UTC"},
        {"--until", "The last day"}},
       &usage},
      {"audit",
       "List who did what",
       "paddock audit -n 200",
       {{"-n,--limit", "How many (default: 50)"}, {"--person", "Only theirs"}},
       &audit},
  };
}

}  // namespace paddock::cli
