#include <filesystem>

#include "api/skill_name.h"
#include "base/files.h"
#include "cli/options.h"
#include "cli/remote_command.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> history(ParsedArgs args) {
  const auto page =
      co_await call_once(args, "execution_list", given(args, {"sandbox", "tags", "limit"}));
  if (!page) co_return page.error();
  std::vector<Strings> rows{{"ID", "SANDBOX", "TYPE", "RESULT", "WHEN", "CODE"}};
  for (const auto& one : items_in(*page, "executions")) {
    rows.push_back({cell(one, "execution_id"), cell(one, "sandbox"), cell(one, "exec_type"),
                    member(one, "success") == true ? "ok" : "failed", time_cell(one, "created_at"),
                    one_line(cell(one, "code"), 60)});
  }
  co_return show(args, *page, rows);
}

Task<Result<int>> list_skills(ParsedArgs args) {
  const auto page = co_await call_once(args, "skill_release_list",
                                       {{"active_only", !args.has("all")}, {"limit", 500}});
  if (!page) co_return page.error();
  std::vector<Strings> rows{{"SKILL", "VERSION", "STAGE", "ACTIVE", "RELEASE", "CREATED"}};
  for (const auto& one : items_in(*page, "items")) {
    rows.push_back({cell(one, "skill_key"), cell(one, "version"), cell(one, "stage"),
                    cell(one, "active"), cell(one, "release_id"), time_cell(one, "created_at")});
  }
  co_return show(args, *page, rows);
}

Task<Result<int>> run_skill(ParsedArgs args) {
  const Interruption interruption;
  const auto reply = co_await call_once(args, "skill_run", given(args, {"skill", "sandbox"}),
                                        interruption.token());
  if (!reply) co_return reply.error();
  if (args.json) print_json(*reply);
  for (const auto& step : args.json ? json::array() : items_in(*reply, "steps")) {
    if (const auto output = cell(step, "output"); !output.empty())
      print(harmless(output.substr(0, output.find_last_not_of('\n') + 1)));
    if (member(step, "success") != true) remark("a step failed: " + cell(step, "error"));
  }
  co_return member(*reply, "success") == true ? 0 : 1;
}

Task<Result<int>> write_down(ParsedArgs args) {
  const auto reply = co_await call_once(args, "skill_export", given(args, {"skill"}));
  if (!reply) co_return reply.error();
  const auto folder =
      std::filesystem::path(args.text("folder")) / skill_folder_name(cell(*reply, "name"));
  CO_RETURN_IF_ERROR(make_folder(folder));
  for (const auto& [name, content] :
       decode<StringMap>(member(*reply, "files")).value_or(StringMap())) {
    CO_RETURN_IF_ERROR(
        replace_file(folder / std::filesystem::path(name).filename(), content, 0644));
  }
  co_return show(args, json::object{{"folder", folder.string()}}, folder.string());
}

}  // namespace

std::vector<Subcommand> skill_commands() {
  const Option skill{"skill", "Its key, for the active release, or a release's id"};
  return {
      {"history",
       "List past executions",
       "paddock history demo",
       {{"[sandbox]", "Its name or id (default: all)"},
        {"--tags", "Only those with one of these"},
        {"-n,--limit", "How many (default: 50)"}},
       &history},
      {"skill ls,list",
       "List the active releases",
       "paddock skill ls",
       {flag("-a,--all", "Earlier ones too")},
       &list_skills},
      {"skill run",
       "Run a skill in a sandbox",
       "paddock skill run load-sales demo",
       {skill, sandbox_option},
       &run_skill},
      {"skill export",
       "Write a skill down as a folder with a SKILL.md",
       "paddock skill export load-sales .claude/skills",
       {skill, {"[folder]", "Where its folder goes (default: here)"}},
       &write_down},
  };
}

}  // namespace paddock::cli
