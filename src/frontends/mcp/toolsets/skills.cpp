// Shipyard's fourteen tools for history and skills.

#include <fmt/core.h>

#include "api/catalog.h"
#include "frontends/mcp/toolsets/prose.h"
#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {
namespace {

// A heading, and then the result's members.
Wording card(std::string heading, std::string_view words) {
  return [heading = std::move(heading), words](const json::value& result,
                                               const json::value& /*asked*/) {
    return "**" + heading + "**\n\n" + labelled(result, words);
  };
}

// A total, and then one line for each item.
Wording rows(std::string_view key, std::string_view words) {
  return [=](const json::value& page, const json::value& /*asked*/) {
    std::string all = line("Total: ", text(page, "total"));
    for (const auto& item : items_in(page, key)) {
      std::string row;
      for (const auto word : split(words, ' ')) {
        const Names names = split(word, '=');
        row += fmt::format("{}{}", row.empty() ? "- " : " | " + std::string(names.front()) + "=",
                           one_line(text(item, names.back()), 200));
      }
      all += row + "\n" + line("  description: ", one_line(text(item, "description"), 500)) +
             line("  tags: ", one_line(text(item, "tags"), 500));
    }
    return all + line("For more, pass the cursor ", text(page, "next_cursor"));
  };
}

std::string whole_execution(const json::value& one, const json::value& /*asked*/) {
  return labelled(one,
                  "execution_id type=exec_type success time_ms=duration_ms tags description notes "
                  "payload_ref") +
         fmt::format("\ncode:\n{}\noutput:\n{}\nerror:\n{}", fenced(text(one, "code")),
                     fenced(text(one, "output")), fenced(text(one, "error")));
}

std::string last_execution(const json::value& one, const json::value& /*asked*/) {
  return labelled(one, "execution_id type=exec_type success time_ms=duration_ms") + "\ncode:\n" +
         fenced(text(one, "code"));
}

}  // namespace

Toolset skills_toolset() {
  const Parameter sandbox{
      .name = "sandbox_id", .of = "sandbox", .alias = "sandbox", .required = true};
  const auto tool = [](std::string_view name, std::string_view title, std::string_view operation,
                       std::vector<Parameter> offered, Wording wording) {
    const Operation& found = operation_named(operation);
    if (offered.empty()) {
      for (const Field& field : found.parameters) offered.push_back({field.name});
    }
    return shipyard_tool(name, title, found.info.summary, operation, std::move(offered),
                         std::move(wording));
  };
  constexpr auto deletion = "deleted_at deleted_by delete_reason";
  return {
      "Every shell, Python and browser execution is recorded, and has an execution_id. To keep a "
      "procedure that worked, make a skill candidate "
      "from its executions, evaluate it (replay runs it again in a new sandbox, so its steps must "
      "make all that they need), and promote it.",
      {
          tool("get_execution_history", "List executions", "execution_list",
               {sandbox,
                {"exec_type"},
                {"success_only"},
                {"limit"},
                {"tags"},
                {"has_notes"},
                {"has_description"},
                {"cursor"}},
               rows("executions", "execution_id type=exec_type success time_ms=duration_ms")),
          tool("get_execution", "Get an execution", "execution_get", {sandbox, {"execution_id"}},
               &whole_execution),
          tool("get_last_execution", "Get the last execution", "execution_last",
               {sandbox, {"exec_type"}}, &last_execution),
          tool("annotate_execution", "Annotate an execution", "execution_annotate",
               {sandbox, {"execution_id"}, {"description"}, {"tags"}, {"notes"}},
               card("Execution updated", "execution_id description tags notes")),
          tool("create_skill_payload", "Store a payload", "skill_payload_create", {},
               card("Payload created", "payload_ref kind")),
          tool("get_skill_payload", "Read a payload", "skill_payload_get", {},
               card("Payload", "payload_ref kind payload")),
          tool("create_skill_candidate", "Propose a skill", "skill_candidate_create", {},
               card("Candidate created", "candidate_id skill_key status source_execution_ids")),
          tool("evaluate_skill_candidate", "Evaluate a candidate", "skill_candidate_evaluate", {},
               card("Evaluation recorded", "evaluation_id candidate_id passed score report")),
          tool("promote_skill_candidate", "Release a candidate", "skill_candidate_promote", {},
               card("Candidate promoted",
                    "release_id skill_key version stage active upgrade_of_release_id "
                    "upgrade_reason")),
          tool("list_skill_candidates", "List candidates", "skill_candidate_list", {},
               rows("items", "candidate_id skill_key status pass=latest_pass")),
          tool("list_skill_releases", "List releases", "skill_release_list", {},
               rows("items", "release_id skill_key version stage active")),
          tool("rollback_skill_release", "Undo a release", "skill_release_rollback", {},
               card("Release rolled back",
                    "new_release_id=release_id skill_key version rollback_of")),
          tool("delete_skill_release", "Delete a release", "skill_release_delete", {},
               card("Release deleted", deletion)),
          tool("delete_skill_candidate", "Delete a candidate", "skill_candidate_delete", {},
               card("Candidate deleted", deletion)),
      }};
}

}  // namespace paddock::mcp
