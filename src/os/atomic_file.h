#pragma once

#include <memory>
#include <optional>

#include "base/files.h"

namespace paddock {

using Folder = std::shared_ptr<const Fd>;

// A file that is being written. It has a hidden name until it is committed, and is removed if it
// never is.
class AtomicFile {
 public:
  // `shown` is what messages call it.
  static Result<AtomicFile> begin(Folder folder, std::string name, std::string shown, mode_t mode,
                                  Owner owner = {});
  // Makes the folders of `path`.
  static Result<AtomicFile> at(const std::string& path, mode_t mode, Owner owner = {});

  AtomicFile(AtomicFile&&) = default;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  Result<> write(std::string_view bytes);
  [[nodiscard]] int fd() const { return file_.get(); }
  // Replaces whatever has the name. A link there is replaced, not followed.
  Result<> commit(std::optional<std::int64_t> modified_unix = {});

 private:
  AtomicFile() = default;

  Folder folder_;
  Fd file_;
  std::string hidden_;
  std::string name_;
  std::string shown_;
  mode_t mode_ = 0;
};

// For a process with one thread that makes files.
mode_t current_umask();

// Makes or replaces a symbolic link in one step.
Result<> place_symlink(const Fd& folder, const std::string& name, const std::string& target);

}  // namespace paddock
