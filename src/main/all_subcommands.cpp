#include "cli/subcommand.h"
#include "server/server_commands.h"

namespace paddock::cli {

const std::vector<Subcommand>& all_subcommands() {
  static const std::vector<Subcommand> all = [] {
    std::vector<Subcommand> subcommands;
    for (const auto& family :
         {welcome_commands(), sandbox_commands(),    exec_commands(),    transfer_commands(),
          state_commands(),   ssh_commands(),        sharing_commands(), profile_commands(),
          skill_commands(),   secret_commands(),     web_commands(),     host_commands(),
          account_commands(), connection_commands(), image_commands(),   volume_commands(),
          webhook_commands(), mcp_commands(),        server_commands(),  login_commands(),
          manual_commands()}) {
      subcommands.insert(subcommands.end(), family.begin(), family.end());
    }
    return subcommands;
  }();
  return all;
}

}  // namespace paddock::cli
