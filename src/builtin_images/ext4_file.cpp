#include "builtin_images/ext4_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "base/undo.h"
#include "base/units.h"
#include "os/process.h"

namespace paddock {

Result<> make_ext4_file(const std::string& folder, const std::string& file) {
  std::int64_t entries = 100;
  std::int64_t bytes = 0;
  std::error_code failure;
  for (std::filesystem::recursive_directory_iterator entry(folder, failure), end;
       !failure && entry != end; entry.increment(failure)) {
    struct stat info{};
    ::lstat(entry->path().c_str(), &info);
    ++entries;
    bytes += info.st_size;
  }
  if (failure)
    return Error{Code::not_found, "cannot read " + folder + ": " + failure.message(), {}};

  const std::string draft = file + ".new";
  const Undo remove([&] { ::unlink(draft.c_str()); });
  RETURN_IF_ERROR(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  // The file is sparse, so a generous size costs nothing.
  const std::int64_t size = bytes + (bytes / 10) + (entries * 8 * kib) + (16 * mib);
  const Command mkfs{.argv = {"mkfs.ext4", "-q", "-b4096", "-I256", "-m0", "-Tdefault",
                              "-O^has_journal,^resize_inode", fmt::format("-N{}", entries), "-d",
                              folder, draft, fmt::format("{}k", size / kib)},
                     .setup = {step::DieWithParent{}}};
  RETURN_IF_ERROR(run_command(mkfs, 1h));
  RETURN_IF_ERROR(sync_path(draft));
  return ::rename(draft.c_str(), file.c_str()) == 0 ? Result<>() : os_error("make", file);
}

}  // namespace paddock
