#include "cli/commands.h"
#include "cli/connect.h"
#include "mcp/stdio_transport.h"

namespace paddock::cli {

Task<int> mcp_command(Common common, std::string toolsets) {
  common.json = false;  // Standard output belongs to the protocol.
  auto toolset = mcp::choose_toolsets(toolsets);
  if (!toolset) co_return fail(common, toolset.error());
  const auto client = make_client(common);
  if (!client) co_return fail(common, client.error());

  co_await mcp::serve_stdio(std::move(*toolset), std::bind_front(&rest::Client::invoke, *client));
  co_return 0;
}

}  // namespace paddock::cli
