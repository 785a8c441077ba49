#include "os/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "base/ids.h"
#include "base/text.h"

namespace paddock {

mode_t current_umask() {
  const mode_t mask = ::umask(022);
  ::umask(mask);
  return mask;
}

Result<AtomicFile> AtomicFile::begin(Folder folder, std::string name, std::string shown,
                                     mode_t mode, Owner owner) {
  AtomicFile draft;
  draft.hidden_ = hidden_name();
  draft.file_ = Fd(::openat(folder->get(), draft.hidden_.c_str(),
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!draft.file_) return os_error("write", shown);
  draft.folder_ = std::move(folder);
  draft.name_ = std::move(name);
  draft.shown_ = std::move(shown);
  draft.mode_ = mode;
  // Only root may give a file away. For anyone else it simply stays theirs.
  if (owner.user != Owner{}.user)
    std::ignore = ::fchown(draft.file_.get(), owner.user, owner.group);
  return draft;
}

Result<AtomicFile> AtomicFile::at(const std::string& path, mode_t mode, Owner owner) {
  const std::filesystem::path place(path);
  RETURN_IF_ERROR(make_folder(place.parent_path()));
  auto folder = open_file(place.parent_path(), O_PATH | O_DIRECTORY);
  if (!folder) return folder.error();
  return begin(std::make_shared<Fd>(std::move(*folder)), place.filename(), path, mode, owner);
}

AtomicFile::~AtomicFile() {
  if (folder_) ::unlinkat(folder_->get(), hidden_.c_str(), 0);
}

Result<> AtomicFile::write(std::string_view bytes) { return write_all(file_.get(), bytes, shown_); }

Result<> AtomicFile::commit(std::optional<std::int64_t> modified_unix) {
  if (modified_unix) {
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {*modified_unix, 0}}};
    ::futimens(file_.get(), times.data());
  }
  if (::fchmod(file_.get(), mode_) != 0 ||
      ::renameat(folder_->get(), hidden_.c_str(), folder_->get(), name_.c_str()) != 0) {
    return os_error("write", shown_);
  }
  folder_.reset();
  return {};
}

Result<> place_symlink(const Fd& folder, const std::string& name, const std::string& target) {
  const std::string hidden = hidden_name();
  if (::symlinkat(target.c_str(), folder.get(), hidden.c_str()) == 0 &&
      ::renameat(folder.get(), hidden.c_str(), folder.get(), name.c_str()) == 0) {
    return {};
  }
  Error failure = os_error("make the link", quote(name));
  ::unlinkat(folder.get(), hidden.c_str(), 0);
  return failure;
}

}  // namespace paddock
