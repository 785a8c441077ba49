#include "diffs/file_version.h"

#include <fcntl.h>

#include "base/units.h"

namespace paddock {

Version::Version(const Fd& root, const std::string& path) {
  Names names = split(path, '/');
  name_ = names.back();
  names.pop_back();
  folder_ = open_confined(root, names, Symlinks::refused, IfMissing::fail).value_or(nullptr);
  if (!folder_ || ::fstatat(folder_->get(), name_.c_str(), &info_, AT_SYMLINK_NOFOLLOW) != 0)
    info_ = {};
}

Version Version::without_folder(const Fd& root, const std::string& path) {
  Version version(root, path);
  if (version.is_folder()) version.info_ = {};
  return version;
}

Fd Version::open() const {
  return Fd(
      ::openat(folder_->get(), name_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

bool Version::same_content(const Version& other) const {
  if (absent() || other.absent()) return absent() && other.absent();
  if (is_link() && other.is_link()) return link_target() == other.link_target();
  if (!is_file() || !other.is_file() || info_.st_size != other.info_.st_size) return false;
  const Fd ours = open();
  const Fd theirs = other.open();
  while (true) {
    const auto first = read_up_to(ours.get(), mib, name_);
    const auto second = read_up_to(theirs.get(), mib, name_);
    if (!first || !second || *first != *second) return false;
    if (first->size() < mib) return true;
  }
}

std::optional<std::string> Version::text() const {
  if (!is_file() || info_.st_size > 16 * mib) return std::nullopt;
  auto bytes = read_up_to(open().get(), SIZE_MAX, name_);
  if (!bytes || bytes->find('\0') != std::string::npos) return std::nullopt;
  return std::move(*bytes);
}

Result<> Version::copy_to(AtomicFile& draft) const {
  const Fd file = open();
  while (true) {
    const auto piece = read_up_to(file.get(), mib, name_);
    if (!piece) return piece.error();
    if (auto written = draft.write(*piece); !written || piece->size() < mib) return written;
  }
}

}  // namespace paddock
