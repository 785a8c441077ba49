#include "base/files.h"
#include "cli/options.h"
#include "cli/remote_command.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

json::object with_memory(const ParsedArgs& args, json::object arguments) {
  if (args.has("no-memory")) arguments["memory"] = false;
  return arguments;
}

Task<Result<int>> fork(ParsedArgs args) {
  const auto arguments = with_labels_and_ttl(
      args, with_memory(args, given(args, {"sandbox", "name", "count", "checkpoint"})));
  if (!arguments) co_return arguments.error();
  const Interruption interruption;
  const auto reply = co_await call_once(args, "sandbox_fork", *arguments, interruption.token());
  if (!reply) co_return reply.error();
  std::vector<Strings> rows;
  for (const auto& one : items_in(*reply, "forks")) rows.push_back({cell(one, "name")});
  co_return show(args, *reply, rows);
}

Task<Result<int>> stop(ParsedArgs args) {
  return for_each(args, "sandbox", "sandbox_stop", with_memory(args, {}));
}

Task<Result<int>> start(ParsedArgs args) { return for_each(args, "sandbox", "sandbox_start"); }

Task<Result<int>> on_checkpoint(ParsedArgs args, std::string_view operation) {
  const auto reply =
      co_await call_once(args, operation, with_memory(args, given(args, {"sandbox", "name"})));
  if (!reply) co_return reply.error();
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<int>> save_checkpoint(ParsedArgs args) {
  return on_checkpoint(std::move(args), "checkpoint_create");
}
Task<Result<int>> restore_from_checkpoint(ParsedArgs args) {
  return on_checkpoint(std::move(args), "checkpoint_restore");
}
Task<Result<int>> remove_checkpoint(ParsedArgs args) {
  return on_checkpoint(std::move(args), "checkpoint_delete");
}

Task<Result<int>> list_checkpoints(ParsedArgs args) {
  const auto reply = co_await call_once(args, "checkpoint_list", given(args, {"sandbox"}));
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "HOLDS", "CREATED"}};
  for (const auto& one : items_in(*reply, "checkpoints")) {
    rows.push_back({cell(one, "name"), member(one, "memory") == true ? "files and memory" : "files",
                    time_cell(one, "created_at")});
  }
  co_return show(args, *reply, rows);
}

Task<Result<int>> diff(ParsedArgs args) {
  json::object arguments = given(args, {"sandbox", "against", "path"});
  arguments["patch"] = args.has("patch");
  const auto reply = co_await call_once(args, "sandbox_diff", arguments);
  if (!reply) co_return reply.error();
  if (member(*reply, "truncated") == true) remark("this is not all of it; narrow it with --path");
  if (member(*reply, "note").is_string()) remark(cell(*reply, "note"));
  if (args.has("patch") && !args.json)
    co_return write_all(STDOUT_FILENO, harmless(cell(*reply, "patch"))) ? 0 : 1;
  std::vector<Strings> rows;
  for (const auto& one : items_in(*reply, "changes"))
    rows.push_back({cell(one, "change"), cell(one, "path")});
  co_return show(args, *reply, rows);
}

}  // namespace

std::vector<Subcommand> state_commands() {
  const Option no_memory = flag("--no-memory", "Only files, without the running processes");
  const Option sandboxes = many("sandbox", "Names or ids");
  const Option checkpoint{"name", "The checkpoint"};
  return {
      {"fork",
       "Copy a running sandbox, and print the copies' names",
       "paddock fork demo try --count 3",
       {sandbox_option,
        {"[name]", "For the fork. Several get -1, -2 and so on after it"},
        {"-n,--count", "How many (default: 1)"},
        {"--checkpoint", "Fork from this checkpoint instead of from now"},
        no_memory,
        many("-l,--label", "KEY=VALUE, to find them by"),
        {"--ttl", "Delete them after this long, such as 90s or 2h"}},
       &fork},
      {"diff",
       "List the files that changed in a sandbox",
       "paddock diff try-1 --patch\npaddock diff try-1 try-2",
       {sandbox_option,
        {"[against]", "A checkpoint or another sandbox (default: when it was forked or created)"},
        {"--path", "Only this file or folder"},
        flag("-p,--patch", "Print a unified patch")},
       &diff},
      {"stop", "Hibernate sandboxes", "paddock stop demo", {sandboxes, no_memory}, &stop},
      {"start",
       "Start stopped sandboxes where they left off",
       "paddock start demo",
       {sandboxes},
       &start},
      {"checkpoint create",
       "Save files, processes and memory",
       "paddock checkpoint create demo clean",
       {sandbox_option, {"[name]", "Made up if you give none"}, no_memory},
       &save_checkpoint},
      {"checkpoint ls,list",
       "List a sandbox's checkpoints",
       "paddock checkpoint ls demo",
       {sandbox_option},
       &list_checkpoints},
      {"checkpoint restore",
       "Roll a sandbox back",
       "paddock checkpoint restore demo clean",
       {sandbox_option, checkpoint, no_memory},
       &restore_from_checkpoint},
      {"checkpoint rm,delete",
       "Delete a checkpoint",
       "paddock checkpoint rm demo clean",
       {sandbox_option, checkpoint},
       &remove_checkpoint},
  };
}

}  // namespace paddock::cli
