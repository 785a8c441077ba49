#pragma once

#include <sys/stat.h>

#include "os/confined.h"

namespace paddock {

// What stands at a path in one of the trees of a merge. No link is followed.
class Version {
 public:
  Version(const Fd& root, const std::string& path);

  // As git sees it, which knows only files and links.
  static Version without_folder(const Fd& root, const std::string& path);

  [[nodiscard]] bool absent() const { return info_.st_mode == 0; }
  [[nodiscard]] bool is_file() const { return S_ISREG(info_.st_mode); }
  [[nodiscard]] bool is_link() const { return S_ISLNK(info_.st_mode); }
  [[nodiscard]] bool is_folder() const { return S_ISDIR(info_.st_mode); }
  [[nodiscard]] bool executable() const { return is_file() && (info_.st_mode & S_IXUSR) != 0; }
  [[nodiscard]] const struct stat& info() const { return info_; }

  // Modes apart. What cannot be read is like nothing else.
  [[nodiscard]] bool same_content(const Version& other) const;
  // Empty for anything but a text file of up to 16 MiB.
  [[nodiscard]] std::optional<std::string> text() const;
  [[nodiscard]] std::string link_target() const { return read_link(*folder_, name_); }
  Result<> copy_to(AtomicFile& draft) const;

 private:
  [[nodiscard]] Fd open() const;

  Folder folder_;
  std::string name_;
  struct stat info_{};
};

}  // namespace paddock
