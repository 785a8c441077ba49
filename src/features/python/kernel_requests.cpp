#include "features/python/kernel_requests.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "crypto/base64.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

std::string driver_of(std::string_view language) {
  if (language == "javascript" || language == "typescript") return "node";
  return std::string(language == "python" || language == "bash" ? language : "jupyter");
}

std::string command_of(const std::string& language) {
  const std::string driver = driver_of(language);
  const auto source = fmt::format(R"("${}")", wire::kernel_variable);
  if (driver == "python") return "exec python3 -u -c " + source;
  if (driver == "bash") return fmt::format("exec bash -c {} bash", source);
  return fmt::format("exec {} {} {}", driver == "node" ? "node -e" : "python3 -c", source,
                     shell_word(language));
}

// The shell has no parser for JSON.
std::string line_for_bash(const std::string& code, const StringMap& variables) {
  std::string assignments;
  for (const auto& [name, value] : variables) {
    const auto in_name = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
    if (std::ranges::all_of(name, in_name) && name[0] > '9')
      append_words(assignments, name + "=" + shell_word(value));
  }
  return fmt::format("{} {}\n", to_base64(code + "\n"), to_base64(assignments));
}

}  // namespace

std::string language_named(std::string_view name) {
  static const StringMap others{{"", "python"},       {"py", "python"},       {"python3", "python"},
                                {"js", "javascript"}, {"node", "javascript"}, {"ts", "typescript"},
                                {"sh", "bash"}};
  const std::string language = lowercase(trim(name));
  return others.contains(language) ? others.at(language) : language;
}

wire::RunCellIn kernel_request(const Profiles& profiles, const SandboxRecord& record,
                               const wire::Context& context) {
  wire::RunJob kernel{.id = new_id("job"),
                      .command = command_of(context.language),
                      .cwd = context.cwd.empty() ? wire::workspace_path : context.cwd};
  apply_work_context(work_context_of(profiles, record).as(context.user), kernel);
  if (!context.cwd.empty()) kernel.preferred_cwd.clear();
  return {{new_id("cell"), std::move(kernel)}, context, driver_of(context.language)};
}

Bytes line_for_kernel(const Sandboxes& sandboxes, const SandboxRecord& record,
                      json::object fields) {
  const WorkContext context = work_context_of(sandboxes.profiles, record);
  fields["sandbox_id"] = record.id;
  fields["sandbox_name"] = record.name;
  fields["sandbox_env"] = encode(sandboxes.guests.particular_variables(record));
  fields["context"] = json::array{context.user, context.workdir, context.wrapper};
  return {to_text(fields) + "\n"};
}

Result<wire::RunCellIn> rich_cell_request(const Sandboxes& sandboxes, const SandboxRecord& record,
                                          const wire::Context& context, const std::string& code,
                                          const StringMap& variables) {
  wire::RunCellIn request = kernel_request(sandboxes.profiles, record, context);
  const json::object fields{
      {"code", code}, {"rich", true}, {"env", encode(variables)}, {"cwd", context.cwd}};
  request.request = request.driver == "bash" ? Bytes{line_for_bash(code, variables)}
                                             : line_for_kernel(sandboxes, record, fields);
  if (request.driver != "jupyter" || variables.empty()) return request;
  return Error{Code::invalid_argument,
               "Jupyter's protocol has no way to give variables to one cell of " + context.language,
               "Set them in the code, or for the whole sandbox."};
}

}  // namespace paddock
