#include "guest/boot.h"

#include <fmt/core.h>

#include "base/files.h"
#include "guest/files.h"

namespace paddock::guest {
namespace {

void ensure(const std::string& path, std::string_view content) {
  if (text_of_file(path) != content) std::ignore = replace_file(path, content, 0644);
}

// Debian's profile starts two programs for what the shell can do itself. That is half the time of
// a short command.
void hasten_logins() {
  for (const auto& [slow, fast] :
       {std::pair(R"sh("$(id -u)")sh", R"sh("${EUID:-$(id -u)}")sh"),
        std::pair(
            R"sh($(run-parts --list --regex '^[a-zA-Z0-9_][a-zA-Z0-9._-]*\.sh$' /etc/profile.d))sh",
            "/etc/profile.d/[a-zA-Z0-9_]*.sh")}) {
    std::ignore = perform(wire::EditFile{{{slow}, {fast}, true}, "/etc/profile"});
  }
}

}  // namespace

void prepare_system_files() {
  hasten_logins();
  ensure("/etc/resolv.conf", "nameserver 127.0.0.1\n");
  std::ignore = make_folder("/etc/profile.d");
  ensure("/etc/profile.d/00-paddock.sh",
         "# /etc/profile has just reset PATH. Restore the one that the command was given.\n"
         "PATH=${PADDOCK_PATH:-$PATH}\n");
}

void record_hostname(const std::string& hostname) {
  constexpr std::string_view mark = " # set by paddock";
  std::string hosts =
      fmt::format("127.0.0.1 localhost{0}\n::1 localhost{0}\n127.0.1.1 {1}{0}\n", mark, hostname);
  const std::string before = text_of_file("/etc/hosts");
  for (const auto line : split(before, '\n')) {
    if (!line.ends_with(mark)) hosts.append(line).append("\n");
  }
  ensure("/etc/hosts", hosts);
  ensure("/etc/hostname", hostname + "\n");
}

}  // namespace paddock::guest
