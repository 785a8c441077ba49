#include "hosts/local/earlier_dumps.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "hosts/local/dumps.h"
#include "hosts/local/instance_files.h"

namespace paddock::earlier_dumps {
namespace {

constexpr std::int64_t worth_keeping = 4 * mib;

}  // namespace

std::string path(const std::string& instance) { return earlier_dumps_path + "/" + instance; }

void keep_restored(const std::string& instance, const std::string& dump) {
  drop(instance);
  if (dumps::bytes_in(dump) >= worth_keeping)
    std::ignore = ::rename(dump.c_str(), path(instance).c_str());
}

void keep_saved(const std::string& instance, const std::string& dump, bool transient) {
  std::error_code ignored;
  const bool had_own_files =
      std::filesystem::is_directory(std::filesystem::symlink_status(path(instance), ignored));
  drop(instance);
  if (dumps::bytes_in(dump) < worth_keeping) return;
  // So that deleting the checkpoints of an ordinary sandbox frees all their room.
  if (!transient && !had_own_files) {
    std::ignore = ::symlink(dump.c_str(), path(instance).c_str());
    return;
  }
  if (!make_folder(path(instance))) return;
  for (const auto& name : list_folder(dump)) {
    if (name.starts_with("pagemap-") || name.starts_with("pages-")) {
      std::ignore = ::link(fmt::format("{}/{}", dump, name).c_str(),
                           fmt::format("{}/{}", path(instance), name).c_str());
    }
  }
}

void drop(const std::string& instance) { std::ignore = remove_tree(path(instance)); }

bool drop_all() {
  const auto instances = list_folder(earlier_dumps_path);
  for (const auto& instance : instances) drop(instance);
  return !instances.empty();
}

}  // namespace paddock::earlier_dumps
