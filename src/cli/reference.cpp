#include "cli/reference.h"

#include <fmt/core.h>

#include "api/catalog.h"
#include "base/units.h"
#include "frontends/mcp/toolset.h"

namespace paddock::cli {
namespace {

std::string describe_type(const Field& field) {
  const json::value schema = field.schema();
  std::string text(member(schema, "type").is_string() ? string_of(member(schema, "type"))
                                                      : "object or array");
  if (const auto* choices = member(schema, "enum").if_array()) {
    Names names;
    for (const auto& choice : *choices) names.push_back(string_of(choice));
    text = "`" + join(names, "`, `") + "`";
  }
  if (field.bounds && field.bounds->second < gib * gib) {
    text += fmt::format(", {} to {}", field.bounds->first, field.bounds->second);
  }
  if (field.size_limit) text += ", up to " + format_size(*field.size_limit);
  return text;
}

std::string table(std::string_view heading, FieldList fields) {
  if (fields.empty()) return "";
  std::string text = fmt::format("\n| {} | Type | |\n|---|---|---|\n", heading);
  for (const Field& field : fields) {
    text += fmt::format("| `{}`{} | {} | {} |\n", field.name, field.required ? " *" : "",
                        describe_type(field), field.help);
  }
  return text;
}

std::string tool_row(const mcp::Tool& tool) {
  std::string operations;
  for (const auto& action : tool.actions) {
    if (!operations.empty()) operations += ", ";
    if (!action.name.empty()) operations += fmt::format("`{}`: ", action.name);
    operations += fmt::format("[{0}](#{0})", action.operation->info.name);
  }
  if (!tool.hidden.empty()) operations += ", without `" + join(tool.hidden, "` and `") + "`";
  if (tool.offered) {
    const char* separator = ", with ";
    for (const Field& field : tool.parameters())
      operations += fmt::format("{}`{}`{}", std::exchange(separator, ", "), field.name,
                                field.required ? " *" : "");
  }
  return fmt::format("| `{}` | {} |\n", tool.name, operations);
}

}  // namespace

std::string reference_page() {
  std::string page =
      "# Tools and routes\n\n"
      "<!-- Generated: paddock reference > docs/reference.md -->\n\n"
      "Each operation is a REST route, and most are MCP tools too. `*` marks a parameter that is\n"
      "required, or a result that is always there. [api.md](api.md) has what they all share.\n";
  for (const auto name : mcp::toolset_names()) {
    page += fmt::format("\n## The `{}` toolset\n\n| Tool | Operation, by `action` |\n|---|---|\n",
                        name);
    const auto toolset = mcp::choose_toolsets(name);
    for (const auto& tool : toolset->tools) page += tool_row(tool);
  }
  page += "\n## Operations\n";
  std::map<const Field*, std::string_view> first_with_results;
  for (const auto& operation : catalog()) {
    const OperationInfo& info = operation.info;
    page +=
        fmt::format("\n### {}\n\n`{}`, scope `{}`\n\n{}\n{}", info.name, info.route,
                    scope_name(info.scope), info.summary, table("Parameter", operation.parameters));
    const auto [first, is_new] = first_with_results.emplace(operation.results.data(), info.name);
    page += is_new || operation.results.empty()
                ? table("Result", operation.results)
                : fmt::format("\nThe result is that of [{0}](#{0}).\n", first->second);
  }
  return page;
}

}  // namespace paddock::cli
