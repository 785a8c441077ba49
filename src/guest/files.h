#pragma once

// File requests. They run in the sandbox's own mount namespace, so no path or link leads out.

#include "base/files.h"
#include "os/atomic_file.h"
#include "wire/file_protocol.h"

namespace paddock::guest {

Result<wire::ReadFile::Reply> perform(const wire::ReadFile& request);
Result<Empty> perform(const wire::WriteFile& request);
Result<std::int64_t> perform(const wire::EditFile& request);
Result<std::int64_t> perform(const wire::ApplyEdits& request);
Result<wire::ListFiles::Reply> perform(const wire::ListFiles& request);

Result<wire::FileEntry> perform(const wire::StatFile& request);
// The caller takes the steps, since a large tree takes longer than the guest may be away.
Result<TreeRemoval> begin_removal(const wire::RemoveFile& request);

// A `conflict` if a file or a link is there that has changed since that time.
Result<> expect_unchanged(const std::string& path, std::int64_t since_unix_ms);

// file, directory, symlink or other.
std::string file_type_of(mode_t mode);

// Empty if it cannot be read.
std::string text_of_file(const std::string& path);

// A regular file, opened for reading.
Result<Fd> open_regular(const std::string& path);

// Begins the next content of a file, making its folders. A link stays a link, and an old file
// hands on its owner, and its mode unless one is given.
Result<AtomicFile> begin_file(const std::string& path, std::optional<mode_t> mode = {});

}  // namespace paddock::guest
