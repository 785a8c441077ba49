// The first things that a new user runs.

#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "base/units.h"
#include "cli/agent_settings.h"
#include "cli/agents.h"
#include "cli/connect.h"
#include "cli/e2b_setup.h"
#include "cli/subcommand.h"
#include "cli/table.h"
#include "frontends/mcp/toolset.h"
#include "net/url.h"

namespace paddock::cli {
namespace {

// From the gateway's address, with or without /mcp. Empty if none was given.
Result<std::string> mcp_url_in(const ParsedArgs& args) {
  if (!args.has("url")) return "";
  const std::string given = args.text("url");
  auto url = Url::parse(given.find("://") == std::string::npos ? "https://" + given : given);
  if (!url) return url.error();
  if (std::ranges::count(Names{"/", "/mcp", "/mcp/"}, url->path()) == 0)
    return Error{Code::invalid_argument, quote(given) + " is not a gateway's address",
                 "Write it like https://paddock.example.com."};
  url->target = "/mcp" + url->target.substr(url->path().size());
  return (args.has("tools") ? url->with({{"tools", args.text("tools")}}) : *url).text();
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
  const auto url = mcp_url_in(args);
  if (!url) return url.error();
  RETURN_IF_ERROR(mcp::choose_toolsets(args.text("tools")));
  Strings command{own_program(), "mcp"};
  if (args.has("tools")) command.insert(command.end(), {"--tools", args.text("tools")});

  if (!args.state_dir.empty())
    command.insert(command.end(), {"--state-dir", std::filesystem::absolute(args.state_dir)});

  const auto entry = entry_for(agent, std::move(command), *url);
  if (!entry) return entry.error();
  const std::string& file = entry->file;
  const auto before = exists(file) ? read_file(file, max_bytes) : Result<std::string>("");
  if (!before) return before.error();
  if (before->size() == max_bytes)
    return Error{Code::too_large, file + " is over 256 MiB", "Add `paddock mcp` to it by hand."};
  const auto after = entry->list.empty() ? with_toml_server(*before, entry->server)
                                         : with_json_server(*before, entry->list, entry->server);
  if (!after) return after.error().during(file);
  const bool added = *after != *before;
  RETURN_IF_ERROR(added ? rewrite(file, *after) : Result<>());
  return show(args, json::object{{"file", file}, {"added", added}},
              added ? "Added Paddock to " + file + ". Restart " + agent +
                          (url->empty() ? " to use it." : ", and sign in when it asks.")
                    : file + " has a server named paddock already. It was left as it is.");
}

Task<Result<int>> setup(ParsedArgs args) {
  const bool is_e2b = lowercase(args.text("agent")) == "e2b";
  for (const std::string option : {"tools", "url", "scope"}) {
    if (args.has(option) && is_e2b != (option == "scope"))
      co_return Error{Code::invalid_argument,
                      "--" + option + " is only for " + (is_e2b ? "agents" : "e2b"),
                      "Leave it out."};
  }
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
       "paddock setup claude\npaddock setup codex --tools sandbox,web\npaddock setup vscode --url "
       "https://paddock.example.com\npaddock setup e2b",
       {{"agent", "claude, codex, cursor, gemini, vscode or e2b"},
        {"--url", "Connect to the gateway at this address over HTTP, and sign in with OAuth"},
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
