#include "features/skills/skill_folder.h"

#include <fmt/core.h>

#include "api/skill_name.h"

namespace paddock {
namespace {

// The fence is longer than any run of backticks in the text.
std::string fenced(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string section(std::string_view heading, const Document& document) {
  return document.empty() ? ""
                          : fmt::format("\n## {}\n\n{}", heading,
                                        fenced("json", to_pretty_text(document.value)));
}

std::string describe_step(const SkillStep& step) {
  if (step.type == "python")
    return "In Python, with the variables of the steps before:\n\n" + fenced("python", step.code);
  if (step.type == "code")
    return "In a kernel that keeps its variables:\n\n" + fenced(step.language, step.code);
  if (step.type != "shell")
    return "In the browser, one agent-browser command to a line:\n\n" + fenced("", step.code);
  return fmt::format(
      "In a shell{}{}:\n\n{}", step.user.empty() ? "" : ", as " + step.user,
      step.background ? ", in the background" : "",
      fenced("sh", (step.cwd.empty() ? "" : "cd " + shell_word(step.cwd) + "\n") + step.code));
}

}  // namespace

StringMap skill_files(const Skill& skill) {
  const Candidate& candidate = skill.candidate;
  const std::string description =
      one_line(candidate.summary.empty() ? "Repeats the steps of " + candidate.skill_key + "."
                                         : candidate.summary,
               1000);
  // A JSON string is a YAML string too.
  std::string page = fmt::format(
      "---\nname: {}\ndescription: {}\nmetadata:\n  version: \"{}\"\n  stage: {}\n---\n\n# {}\n",
      to_text(json::string(skill_folder_name(candidate.skill_key))),
      to_text(json::string(description)), skill.release.version, skill.release.stage,
      one_line(candidate.skill_key, 200));
  if (!candidate.usage_notes.empty()) page += "\n" + candidate.usage_notes + "\n";
  page += section("Before", candidate.preconditions);
  for (std::size_t index = 0; index < skill.steps.size(); ++index)
    page += fmt::format("\n## Step {}\n\n{}", index + 1, describe_step(skill.steps[index]));
  page += section("Afterwards", candidate.postconditions);
  if (!skill.payload) return {{"SKILL.md", page}};
  return {{"SKILL.md", page + "\nIts data is in [payload.json](payload.json).\n"},
          {"payload.json", to_pretty_text(skill.payload->content.value) + "\n"}};
}

}  // namespace paddock
