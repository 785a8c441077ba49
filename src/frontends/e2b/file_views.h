#pragma once

// Files as E2B describes them. Pure.

#include "wire/file_details_protocol.h"

namespace paddock::e2b {

// Of the extended attributes that hold a file's metadata.
inline constexpr std::string_view metadata_prefix = "e2b.";

// Without dots and repeated slashes.
std::string clean_path(const std::string& path);
std::string name_in_path(const std::string& path);

// For the file system service.
json::object entry_view(const wire::FileDetails& file);
// For the content of volumes, where `root` has no name.
json::object volume_entry_view(const wire::FileDetails& file, std::string_view root);

}  // namespace paddock::e2b
