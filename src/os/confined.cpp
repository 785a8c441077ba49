#include "os/confined.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace paddock {
namespace {

constexpr std::size_t max_path_depth = 256;

Fd open_inside(const Fd& root, const std::string& path, Symlinks links) {
  const open_how how{.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                     .mode = 0,
                     .resolve = static_cast<unsigned>(
                         links == Symlinks::refused ? RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS
                                                    : RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)};
  long fd = -1;
  // The kernel asks for another try if a rename anywhere raced with a ".." in a link.
  for (int tries = 0; fd < 0 && tries < 100 && (tries == 0 || errno == EAGAIN); ++tries) {
    fd = ::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
  }
  return Fd(static_cast<int>(fd));
}

}  // namespace

Result<Names> plain_names(std::string_view path) {
  Names names = split(path, '/');
  std::erase(names, ".");
  if (std::ranges::count(names, "..") > 0) {
    return Error{Code::denied, "the path " + quote(path) + " leads out of the folder",
                 "Leave that file out."};
  }
  if (names.size() > max_path_depth) {
    return Error{Code::too_large, quote(path) + " is more than 256 folders deep",
                 "Leave that file out."};
  }
  return names;
}

bool enters_git(const Names& names) {
  return std::ranges::any_of(names, [](std::string_view name) {
    // Windows' file systems ignore these endings, and have a short name for it too.
    const std::string bare = lowercase(name.substr(0, name.find_first_of(":\\")));
    const auto stem = std::string_view(bare).substr(0, bare.find_last_not_of(". ") + 1);
    return stem == ".git" || stem == "git~1";
  });
}

Result<Folder> open_confined(const Fd& root, const Names& names, Symlinks links,
                             IfMissing if_missing) {
  const bool create = if_missing == IfMissing::create;
  const std::string path = names.empty() ? "." : join(names, "/");
  Fd folder = open_inside(root, path, links);
  if (!folder && errno == ENOENT && create && !names.empty()) {
    auto parent =
        open_confined(root, Names(names.begin(), names.end() - 1), links, IfMissing::create);
    if (!parent) return parent;
    if (::mkdirat((*parent)->get(), std::string(names.back()).c_str(), 0777) != 0 &&
        errno != EEXIST) {
      return os_error("make the folder", quote(path));
    }
    folder = open_inside(root, path, links);
    if (!folder && errno == ENOENT) errno = EXDEV;  // A link to something that is not in there.
  }
  if (folder) return std::make_shared<const Fd>(std::move(folder));
  if (errno != ELOOP && errno != EXDEV) return os_error("open the folder", quote(path));
  return Error{
      Code::denied,
      "nothing is written through a symbolic link, and " + quote(path) + " has one on its way",
      "Remove the link, or use another folder."};
}

}  // namespace paddock
