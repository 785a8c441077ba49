#include "archive/git_index.h"

#include "base/units.h"

namespace paddock {
namespace {

constexpr std::size_t header_bytes = 12;
// Times, ids, the hash and the flags, which come before an entry's name.
constexpr std::size_t fixed_bytes = 62;
constexpr std::size_t max_path_bytes = 64 * mib;

}  // namespace

void TrackedFiles::add(std::string_view folder, std::string_view index) {
  if (index.size() < header_bytes || !index.starts_with("DIRC")) return;
  const auto byte = [&](std::size_t at) -> std::size_t {
    return at < index.size() ? static_cast<unsigned char>(index[at]) : 0;
  };
  const bool compressed = byte(7) == 4;
  std::size_t count = (byte(8) << 24U) | (byte(9) << 16U) | (byte(10) << 8U) | byte(11);
  std::string name;
  for (std::size_t at = header_bytes; count > 0 && bytes_ < max_path_bytes; --count) {
    const bool has_more_flags = (byte(at + fixed_bytes - 2) & 0x40U) != 0;
    std::size_t start = at + fixed_bytes + (has_more_flags ? 2 : 0);
    std::size_t dropped = name.size();
    if (compressed) {
      // How much of the name before it does not share, in seven bits to a byte.
      dropped = byte(start) & 127U;
      while (byte(start++) >= 128) dropped = ((dropped + 1) << 7U) | (byte(start) & 127U);
    }
    const auto end = index.find('\0', start);
    if (end == std::string_view::npos || dropped > name.size()) return;
    name.resize(name.size() - dropped);
    name += index.substr(start, end - start);
    bytes_ += paths_.insert(std::string(folder) + name).first->size() + fixed_bytes;
    at = compressed ? end + 1 : at + ((end - at + 8) / 8 * 8);
  }
}

bool TrackedFiles::holds(const std::string& path) const {
  const auto below = paths_.lower_bound(path + "/");
  return paths_.contains(path) || (below != paths_.end() && below->starts_with(path + "/"));
}

}  // namespace paddock
