// The first things that a new user runs.

#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "base/units.h"
#include "cli/agent_settings.h"
#include "cli/connect.h"
#include "cli/e2b_setup.h"
#include "cli/subcommand.h"
#include "cli/table.h"
#include "frontends/mcp/toolset.h"

namespace paddock::cli {
namespace {

Result<std::string> settings_file_of(const std::string& agent) {
  const std::string home = environment_variable("HOME");
  if (home.empty()) return Error{Code::invalid_argument, "HOME is not set", "Set it."};
  if (agent == "claude") return environment_variable("CLAUDE_CONFIG_DIR", home) + "/.claude.json";
  if (agent == "codex")
    return environment_variable("CODEX_HOME", home + "/.codex") + "/config.toml";
  if (agent == "cursor") return home + "/.cursor/mcp.json";
  return Error{Code::invalid_argument, "there is no agent " + quote(agent),
               suggest(agent, {"claude", "codex", "cursor", "e2b"})};
}

// Through a link, and with its mode and owner.
Result<> rewrite(const std::string& file, const std::string& text) {
  const auto real = std::filesystem::weakly_canonical(file);
  struct stat old{};
  if (::stat(real.c_str(), &old) == 0)
    return replace_file(real, text, old.st_mode & 0777, {old.st_uid, old.st_gid});
  const auto made = make_folder(real.parent_path());
  return made ? replace_file(real, text, 0600) : made;
}

Result<int> register_with_agent(const ParsedArgs& args) {
  constexpr std::size_t max_bytes = 256 * mib;
  const std::string agent = lowercase(args.text("agent"));
  const auto file = settings_file_of(agent);
  if (!file) return file.error();
  RETURN_IF_ERROR(mcp::choose_toolsets(args.text("tools")));
  Strings command{own_program(), "mcp"};
  if (args.has("tools")) command.insert(command.end(), {"--tools", args.text("tools")});
  // Cursor starts a server in the home folder, and fills this in with the project that is open.
  if (agent == "cursor")
    command.insert(command.end(), {"--allow-dir", "${workspaceFolder}", "--never-home"});
  if (!args.state_dir.empty())
    command.insert(command.end(), {"--state-dir", std::filesystem::absolute(args.state_dir)});

  const auto before = exists(*file) ? read_file(*file, max_bytes) : Result<std::string>("");
  if (!before) return before.error();
  if (before->size() == max_bytes)
    return Error{Code::too_large, *file + " is over 256 MiB", "Add `paddock mcp` to it by hand."};
  const auto after = (agent == "codex" ? with_toml_server : with_json_server)(*before, command);
  if (!after) return after.error().during(*file);
  const bool added = *after != *before;
  RETURN_IF_ERROR(added ? rewrite(*file, *after) : Result<>());
  return show(args, json::object{{"file", *file}, {"added", added}},
              added ? "Added Paddock to " + *file + ". Restart " + agent + " to use it."
                    : *file + " has a server named paddock already. It was left as it is.");
}

Task<Result<int>> setup(ParsedArgs args) {
  const bool is_e2b = lowercase(args.text("agent")) == "e2b";
  if (args.has(is_e2b ? "tools" : "scope"))
    co_return Error{Code::invalid_argument,
                    is_e2b ? "--tools is only for agents" : "--scope is only for e2b",
                    "Leave it out."};
  if (is_e2b) co_return co_await set_up_e2b(std::move(args));
  co_return register_with_agent(args);
}

Task<Result<int>> console(ParsedArgs args) {
  const auto link = co_await call_once(args, "console_link", {});
  if (!link) co_return link.error();
  co_return show(args, *link, cell(*link, "url"));
}

}  // namespace

std::vector<Subcommand> welcome_commands() {
  return {
      {"setup",
       "Register Paddock with an agent, or print the variables for E2B's SDKs",
       "paddock setup claude\npaddock setup codex --tools sandbox,web\npaddock setup e2b",
       {{"agent", "claude, codex, cursor or e2b"},
        {"--tools", "Toolsets, with commas (default: sandbox)"},
        {"--scope", "For e2b: that of its key (default: full)"}},
       &setup},
      {"console",
       "Print a link that signs a browser in to the console, once",
       "paddock console",
       {},
       &console},
  };
}

}  // namespace paddock::cli
