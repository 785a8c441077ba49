#include "api/host_types.h"

#include <algorithm>

namespace paddock {

Result<std::string> mount_target(std::string_view path) {
  Names names = split(path, '/');
  std::erase(names, ".");
  // It is written into the options of CRIU and of container engines.
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!path.starts_with('/') || path.size() > 1000 || !std::ranges::all_of(path, is_plain) ||
      std::ranges::count(names, "..") > 0) {
    return Error{Code::invalid_argument, quote(path) + " is not a path to mount at",
                 "Give an absolute one of up to 1,000 letters, digits and the signs . _ - + @"};
  }
  if (names.empty() || std::ranges::count(Names{"proc", "sys", "dev", ".paddock"}, names[0]) > 0) {
    return Error{Code::invalid_argument, "nothing can be mounted at " + quote(path),
                 "Choose a folder outside /proc, /sys and /dev."};
  }
  if (names[0] == "work") names[0] = "workspace";
  return "/" + join(names, "/");
}

}  // namespace paddock
