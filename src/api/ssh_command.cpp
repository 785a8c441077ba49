#include "api/ssh_command.h"

#include <fmt/core.h>

namespace paddock {

// The files need not exist yet: ssh reads a key in PEM only when it needs it, and the proxy has
// written both by then.
Strings ssh_options(std::string_view proxy) {
  return {fmt::format("ProxyCommand={} %h", proxy),
          fmt::format("IdentityFile=${{HOME}}/{}/%h.key", ssh_key_folder),
          fmt::format("UserKnownHostsFile=${{HOME}}/{}/%h.host", ssh_key_folder),
          "StrictHostKeyChecking=yes", "IdentitiesOnly=yes"};
}

std::string ssh_command(const std::string& sandbox_id, const std::string& user) {
  std::string command = "ssh";
  for (const auto& option : ssh_options()) command.append(" -o ").append(shell_word(option));
  const bool is_plain =
      std::ranges::all_of(user, [](unsigned char c) { return std::isalnum(c) != 0; });
  return fmt::format("{} {}@{}", command, is_plain ? user : shell_word(user), sandbox_id);
}

}  // namespace paddock
