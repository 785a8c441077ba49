#include "cli/connect.h"
#include "cli/subcommand.h"
#include "client/local_disk.h"
#include "frontends/mcp/stdio_transport.h"

namespace paddock::cli {
namespace {

Task<Result<>> serve_mcp(ParsedArgs args) {
  auto toolset = mcp::choose_toolsets(args.text("tools"));
  if (!toolset) co_return toolset.error();
  const auto client = make_client(args);
  if (!client) co_return client.error();
  auto invoke =
      client::with_local_disk(invoker_of(*client), args.all("allow-dir"), args.has("never-home"));
  if (!invoke) co_return invoke.error();
  co_await mcp::serve_stdio(std::move(*toolset), std::move(*invoke), args.text("sandbox"));
  co_return Result<>();
}

// Standard output belongs to the protocol, so no failure is printed there.
Task<Result<int>> mcp_command(ParsedArgs args) {
  const auto served = co_await serve_mcp(std::move(args));
  co_return served ? 0 : fail({}, served.error());
}

}  // namespace

std::vector<Subcommand> mcp_commands() {
  return {
      {"mcp",
       "Serve MCP on standard input and output",
       "claude mcp add paddock -- paddock mcp",
       {{"--tools", "Toolsets, with commas (default: sandbox)"},
        {"--sandbox", "Where the agent toolset works (default: a new one)"},
        many("--allow-dir",
             "A folder that uploads and downloads may use (default: this one, unless it is your "
             "home folder or above it)"),
        flag("--never-home", "Pass over an --allow-dir that is your home folder or above it")},
       &mcp_command},
  };
}

}  // namespace paddock::cli
