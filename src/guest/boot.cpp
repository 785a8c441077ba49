#include "guest/boot.h"

#include <fmt/core.h>

#include "base/files.h"
#include "guest/files.h"

namespace paddock::guest {
namespace {

std::string content_of(const std::string& path) {
  const auto file = perform(wire::ReadFile{.path = path, .max_bytes = wire::max_file_bytes});
  return file ? file->content.data : "";
}

void ensure(const std::string& path, std::string_view content) {
  if (content_of(path) != content) std::ignore = replace_file(path, content, 0644);
}

}  // namespace

void prepare_system_files() {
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
  const std::string before = content_of("/etc/hosts");
  for (const auto line : split(before, '\n')) {
    if (!line.ends_with(mark)) hosts.append(line).append("\n");
  }
  ensure("/etc/hosts", hosts);
  ensure("/etc/hostname", hostname + "\n");
}

}  // namespace paddock::guest
