#include "hosts/local/dumps.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "hosts/local/instance_files.h"

namespace paddock::dumps {
namespace {

constexpr std::string_view void_suffix = ".void";

constexpr std::string_view transient_suffix = ".transient";

std::string lasting_path(const std::string& owner) { return dumps_path + "/" + owner; }
std::string transient_path(const std::string& owner) {
  return lasting_path(owner).append(transient_suffix);
}
// Both a draft and a retired dump go by this name.
std::string staging_path(const std::string& owner) {
  return lasting_path(owner).append(void_suffix);
}

constexpr auto size_file = "total-size";
constexpr auto memory_size_file = "/memory-size";

std::string total_size(const std::string& folder) { return std::to_string(bytes_in(folder)); }

// Not the whole file system, on which others may have written gigabytes.
Result<> sync_files(const std::string& folder) {
  const auto names = list_folder(folder);
  // With all the data written first, the file system commits once and not for each file.
  for (const unsigned step : {SYNC_FILE_RANGE_WRITE, SYNC_FILE_RANGE_WRITE_AND_WAIT}) {
    for (const auto& name : names) {
      const auto file = open_file(fmt::format("{}/{}", folder, name), O_RDONLY);
      if (!file || ::sync_file_range(file->get(), 0, 0, step) != 0)
        return os_error("sync", "the dump");
    }
  }
  for (const auto& name : names) {
    RETURN_IF_ERROR(sync_path(fmt::format("{}/{}", folder, name)));
  }
  return sync_path(folder);
}

}  // namespace

std::string path(const std::string& owner) {
  return exists(transient_path(owner)) ? transient_path(owner) : lasting_path(owner);
}

std::int64_t bytes_in(const std::string& folder) {
  std::int64_t bytes = 0;
  for (const auto& name : list_folder(folder)) {
    struct stat info{};
    if (name != size_file && ::stat(fmt::format("{}/{}", folder, name).c_str(), &info) == 0)
      bytes += info.st_size;
  }
  return bytes;
}

std::int64_t bytes(const std::string& owner) {
  return parse_integer(read_file(path(owner) + "/" + size_file).value_or("")).value_or(0);
}

std::int64_t memory_bytes(const std::string& owner) {
  const auto noted = parse_integer(read_file(path(owner) + memory_size_file).value_or(""));
  return std::min(bytes(owner), noted.value_or(INT64_MAX));
}

std::vector<PageFile> page_files(const std::string& folder) {
  std::vector<PageFile> files;
  for (const auto& name : list_folder(folder)) {
    const std::string file = fmt::format("{}/{}", folder, name);
    struct stat info{};
    if (!name.starts_with("pages-") || ::stat(file.c_str(), &info) != 0) continue;
    files.push_back({file,
                     {info.st_ino, (info.st_mtim.tv_sec * 1'000'000'000) + info.st_mtim.tv_nsec},
                     info.st_size,
                     info.st_nlink > 1});
  }
  return files;
}

std::string retired_path(const std::string& owner) { return staging_path(owner); }

bool is_copy(const std::string& owner) { return exists(transient_path(owner)); }

bool exists_for(const std::string& owner) { return exists(path(owner)); }

Result<std::string> begin_draft(const std::string& owner) {
  RETURN_IF_ERROR(remove_tree(staging_path(owner)));
  RETURN_IF_ERROR(make_folder(staging_path(owner), 0755));
  return staging_path(owner);
}

Result<> finish_draft(const std::string& owner, std::int64_t memory_bytes, bool transient) {
  RETURN_IF_ERROR(
      replace_file(staging_path(owner) + memory_size_file, std::to_string(memory_bytes), 0600));
  // The sandbox's own root reads the images as it is restored. No sandbox can see this folder.
  for (const auto& name : list_folder(staging_path(owner))) {
    const auto image = fmt::format("{}/{}", staging_path(owner), name);
    if (::chown(image.c_str(), 0, first_sandbox_id) != 0 || ::chmod(image.c_str(), 0640) != 0)
      return os_error("publish", "the dump");
  }
  auto noted =
      replace_file(staging_path(owner) + "/" + size_file, total_size(staging_path(owner)), 0600);
  return noted && !transient ? sync_files(staging_path(owner)) : noted;
}

Result<> publish_draft(const std::string& owner, bool transient) {
  const std::string name = transient ? transient_path(owner) : lasting_path(owner);
  if (::rename(staging_path(owner).c_str(), name.c_str()) == 0) return {};
  return os_error("publish", "the dump");
}

Result<> sync_names() { return sync_path(dumps_path); }

bool is_whole(const std::string& owner) {
  return read_file(path(owner) + "/" + size_file).value_or("") == total_size(path(owner));
}

Result<> share(const std::string& from, const std::string& to, bool transient) {
  const auto draft = begin_draft(to);
  if (!draft) return draft.error();
  const std::string original = path(from);
  for (const auto& name : list_folder(original)) {
    if (::link(fmt::format("{}/{}", original, name).c_str(),
               fmt::format("{}/{}", *draft, name).c_str()) != 0) {
      return os_error("share", "the dump");
    }
  }
  RETURN_IF_ERROR(transient ? Result<>() : sync_files(*draft));
  return publish_draft(to, transient);
}

Result<> retire(const std::string& owner) {
  const std::string name = path(owner);
  if (!exists(name)) return {};
  RETURN_IF_ERROR(remove_tree(staging_path(owner)));
  if (::rename(name.c_str(), staging_path(owner).c_str()) != 0)
    return os_error("retire", "the dump");
  return name == lasting_path(owner) ? sync_names() : Result<>();
}

Result<> drop(const std::string& owner) {
  RETURN_IF_ERROR(retire(owner));
  return remove_tree(staging_path(owner));
}

bool has_connections(const std::string& owner) {
  return std::ranges::count_if(list_folder(path(owner)), [](const std::string& name) {
           return name.starts_with("tcp-stream-");
         }) > 1;
}

void sweep() {
  for (const auto& name : list_folder(dumps_path)) {
    if (name.ends_with(void_suffix) || name.ends_with(transient_suffix))
      std::ignore = remove_tree(lasting_path(name));
  }
  std::ignore = sync_names();
}

}  // namespace paddock::dumps
