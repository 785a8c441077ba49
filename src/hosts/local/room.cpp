#include "hosts/local/room.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "hosts/local/dumps.h"
#include "hosts/local/machine_files.h"

namespace paddock {
namespace {

Result<> expect(std::string_view what, std::int64_t free, std::int64_t reserve) {
  if (free >= reserve) return {};
  return Error{
      Code::exhausted,
      fmt::format("the machine is short of {0}: {1} would be left, and host.{0}_reserve is {2}",
                  what, rough_size(std::max(free, 0L)), format_size(reserve)),
      "Stop or delete a sandbox, and try again."};
}

}  // namespace

Result<> Room::for_a_disk() const {
  std::error_code failure;
  const auto space = std::filesystem::space(dumps_path, failure);
  return failure ? Result<>()
                 : expect("disk", static_cast<std::int64_t>(space.available), disk_reserve_);
}

Result<> Room::for_a_start(const std::string& machine) const {
  const std::string facts = read_file("/proc/meminfo").value_or("");
  const auto at = facts.find("MemAvailable:");
  if (at == std::string::npos) return {};
  std::int64_t free =
      kib * parse_integer(split(std::string_view(facts).substr(at, 40), ' ').at(1)).value_or(0);
  for (const auto& name : list_folder(dumps::path(machine))) {
    std::error_code failure;
    const auto size = std::filesystem::file_size(dumps::path(machine) + "/" + name, failure);
    if (!failure) free -= static_cast<std::int64_t>(size);
  }
  return expect("memory", free, memory_reserve_);
}

}  // namespace paddock
