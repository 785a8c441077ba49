#include "frontends/e2b/file_views.h"

#include <filesystem>

#include "base/clock.h"

namespace paddock::e2b {
namespace {

// As Go writes a mode.
std::string permissions_of(const wire::FileDetails& file) {
  const auto has = [&](unsigned bit) { return (static_cast<unsigned>(file.mode) & bit) != 0; };
  std::string text;
  if (file.type == "directory") text += 'd';
  if (file.type == "symlink") text += 'L';
  if (has(04000)) text += 'u';
  if (has(02000)) text += 'g';
  if (has(01000)) text += 't';
  if (text.empty()) text += '-';
  for (unsigned place = 0; place < 9; ++place)
    text += has(0400U >> place) ? std::string_view("rwx")[place % 3] : '-';
  return text;
}

std::string_view file_type_of(std::string_view type) {
  if (type == "directory") return "FILE_TYPE_DIRECTORY";
  if (type == "symlink") return "FILE_TYPE_SYMLINK";
  return type == "file" ? "FILE_TYPE_FILE" : "FILE_TYPE_UNSPECIFIED";
}

}  // namespace

std::string clean_path(const std::string& path) {
  std::string clean = std::filesystem::path(path).lexically_normal();
  if (clean.size() > 1 && clean.ends_with('/')) clean.pop_back();
  return clean;
}

std::string name_in_path(const std::string& path) {
  const std::string clean = clean_path(path);
  return clean == "/" ? clean : clean.substr(clean.rfind('/') + 1);
}

json::object entry_view(const wire::FileDetails& file) {
  json::object metadata;
  for (const auto& [name, value] : file.attributes) {
    if (name.starts_with(metadata_prefix)) metadata[name.substr(metadata_prefix.size())] = value;
  }
  json::object entry{
      {"name", name_in_path(file.path)},
      {"path", clean_path(file.path)},
      {"type", file_type_of(file.target_type.empty() ? file.type : file.target_type)},
      {"size", std::to_string(file.size)},
      {"mode", file.target_mode.value_or(file.mode) % 01000},
      {"permissions", permissions_of(file)},
      {"owner", file.owner},
      {"group", file.group},
      {"modifiedTime", format_exact_time(file.modified_unix_ms)},
      {"metadata", std::move(metadata)}};
  if (file.type == "symlink")
    entry.insert({{"isSymlink", true},
                  {"symlinkTarget", file.real_path.empty() ? file.target : file.real_path}});
  return entry;
}

json::object volume_entry_view(const wire::FileDetails& file, std::string_view root) {
  const std::string path =
      clean_path("/" + file.path.substr(std::min(root.size() + 1, file.path.size())));
  json::object entry{{"name", name_in_path(path)},
                     {"path", path},
                     {"type", file.type == "other" ? "unknown" : file.type},
                     {"size", file.size},
                     {"mode", file.mode % 01000},
                     {"uid", file.uid},
                     {"gid", file.gid},
                     {"atime", format_exact_time(file.accessed_unix_ms)},
                     {"mtime", format_exact_time(file.modified_unix_ms)},
                     {"ctime", format_exact_time(file.changed_unix_ms)}};
  if (file.type == "symlink") entry["target"] = file.target;
  return entry;
}

}  // namespace paddock::e2b
