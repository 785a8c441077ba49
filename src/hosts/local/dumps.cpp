#include "hosts/local/dumps.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "hosts/local/machine_files.h"

namespace paddock::dumps {
namespace {

constexpr std::string_view void_suffix = ".void";

// Both a draft and a retired dump go by this name.
std::string void_path(const std::string& owner) { return path(owner).append(void_suffix); }

constexpr auto size_file = "total-size";

std::string total_size(const std::string& folder) {
  std::int64_t bytes = 0;
  for (const auto& name : list_folder(folder)) {
    struct stat info{};
    if (name != size_file && ::stat(fmt::format("{}/{}", folder, name).c_str(), &info) == 0)
      bytes += info.st_size;
  }
  return std::to_string(bytes);
}

Result<> rename_draft(const std::string& owner) {
  if (::rename(void_path(owner).c_str(), path(owner).c_str()) == 0) return {};
  return os_error("publish", "the dump");
}

}  // namespace

std::string path(const std::string& owner) { return dumps_path + "/" + owner; }

bool exists_for(const std::string& owner) { return exists(path(owner)); }

Result<std::string> begin_draft(const std::string& owner) {
  if (auto cleared = remove_tree(void_path(owner)); !cleared) return cleared.error();
  if (auto made = make_folder(void_path(owner), 0755); !made) return made.error();
  return void_path(owner);
}

Result<> publish_draft(const std::string& owner) {
  // The sandbox's own root reads the images as it is restored. No sandbox can see this folder.
  for (const auto& name : list_folder(void_path(owner))) {
    const auto image = fmt::format("{}/{}", void_path(owner), name);
    if (::chown(image.c_str(), 0, first_sandbox_id) != 0 || ::chmod(image.c_str(), 0640) != 0)
      return os_error("publish", "the dump");
  }
  auto noted = replace_file(void_path(owner) + "/" + size_file, total_size(void_path(owner)), 0600);
  return noted ? rename_draft(owner) : noted;
}

bool is_whole(const std::string& owner) {
  return read_file(path(owner) + "/" + size_file).value_or("") == total_size(path(owner));
}

Result<> share(const std::string& from, const std::string& to) {
  const auto draft = begin_draft(to);
  if (!draft) return draft.error();
  for (const auto& name : list_folder(path(from))) {
    if (::link(fmt::format("{}/{}", path(from), name).c_str(),
               fmt::format("{}/{}", *draft, name).c_str()) != 0) {
      return os_error("share", "the dump");
    }
  }
  return rename_draft(to);
}

Result<> retire(const std::string& owner) {
  if (auto cleared = remove_tree(void_path(owner)); !cleared) return cleared;
  if (::rename(path(owner).c_str(), void_path(owner).c_str()) == 0 || errno == ENOENT) return {};
  return os_error("retire", "the dump");
}

Result<> drop(const std::string& owner) {
  if (auto retired = retire(owner); !retired) return retired;
  return remove_tree(void_path(owner));
}

bool has_connections(const std::string& owner) {
  return std::ranges::count_if(list_folder(path(owner)), [](const std::string& name) {
           return name.starts_with("tcp-stream-");
         }) > 1;
}

void sweep() {
  for (const auto& name : list_folder(dumps_path)) {
    if (name.ends_with(void_suffix)) std::ignore = remove_tree(path(name));
  }
}

}  // namespace paddock::dumps
