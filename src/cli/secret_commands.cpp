#include <algorithm>

#include "api/secret_policy.h"
#include "api/secrets.h"
#include "base/files.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> set(ParsedArgs args) {
  // Never from an argument, which other users can read, nor typed, where it would show.
  if (::isatty(STDIN_FILENO) != 0)
    co_return Error{Code::invalid_argument, "the value comes from standard input",
                    "Pipe it in, or add < FILE."};
  auto value = read_up_to(STDIN_FILENO, max_secret_bytes + 3, "the value");
  if (!value) co_return value.error();
  for (const char ending : {'\n', '\r'}) {
    if (value->ends_with(ending)) value->pop_back();
  }
  const json::object arguments{{"name", args.text("name")},
                               {"value", *value},
                               {"hosts", all_given(args, "host")},
                               {"modes", all_given(args, "mode")},
                               {"personal", args.has("personal")}};
  const auto reply = co_await call_once(args, "secret_set", arguments);
  if (!reply) co_return reply.error();
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<int>> list_secrets(ParsedArgs args) {
  const auto reply = co_await call_once(args, "secret_list", {});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "FOR", "MODES", "HOSTS"}};
  for (const auto& one : items_in(*reply, "secrets")) {
    rows.push_back({cell(one, "name"), member(one, "personal") == true ? "you" : "the workspace",
                    cell(one, "modes"), cell(one, "hosts")});
  }
  co_return show(args, *reply, rows);
}

Task<Result<int>> remove_secret(ParsedArgs args) {
  return for_each(args, "name", "secret_delete", {{"personal", args.has("personal")}});
}

Task<Result<int>> policy(ParsedArgs args) {
  const auto reply = co_await call_once(args, "secret_policy", given(args, {"profile"}));
  if (!reply) co_return reply.error();
  const Names modes = names_of<SecretMode>();
  std::vector<Strings> rows{Strings(modes.begin(), modes.end())};
  rows[0].insert(rows[0].begin(), "PHASE");
  for (const auto& one : items_in(*reply, "phases")) {
    rows.push_back({cell(one, "phase")});
    for (const auto mode : modes)
      rows.back().emplace_back(std::ranges::count(strings_in(one, "allowed"), mode) > 0 ? "yes"
                                                                                        : "-");
  }
  co_return show(args, *reply, rows);
}

}  // namespace

std::vector<Subcommand> secret_commands() {
  const Option personal = flag("--personal", "Yours alone, in place of the workspace's");
  return {
      {"secret set",
       "Store a secret, read from standard input",
       "gh auth token | paddock secret set GITHUB_TOKEN --host github.com",
       {{"name", "As a variable is named"},
        many("--host", "Where it may be sent: NAME or *.NAME, with :PORT unless that is 443"),
        many("--mode", "How it may be delivered (default: proxy)"),
        personal},
       &set},
      {"secret ls,list",
       "List secrets, without their values",
       "paddock secret ls",
       {},
       &list_secrets},
      {"secret rm,delete",
       "Remove secrets",
       "paddock secret rm GITHUB_TOKEN",
       {many("name", "Their names"), personal},
       &remove_secret},
      {"secret policy",
       "Show how secrets may travel in each phase",
       "paddock secret policy web",
       {{"[profile]", "Its name (default: default)"}},
       &policy},

  };
}

}  // namespace paddock::cli
