#include "api/sizes.h"

namespace paddock {
namespace {

struct Size {
  std::string_view name;
  std::int64_t cpus;
  std::int64_t memory_bytes;
};

constexpr std::array<Size, 8> sizes{{
    {"small", 2, 4 * gb},
    {"default", 4, 8 * gb},
    {"medium", 4, 8 * gb},
    {"large", 8, 16 * gb},
    {"xlarge", 16, 32 * gb},
    {"planning", 1, 2 * gib},
    {"development", 2, 4 * gib},
    {"development-large", 4, 8 * gib},
}};

}  // namespace

Names size_names() {
  Names names;
  for (const auto& size : sizes) names.push_back(size.name);
  return names;
}

Result<Limits> limits_of_size(std::string_view name) {
  for (const auto& size : sizes) {
    if (size.name == lowercase(name))
      return Limits{size.cpus * 1000, size.memory_bytes, 20 * gb, 4096};
  }
  return Error{Code::invalid_argument, "there is no size " + quote(name),
               suggest(name, size_names())};
}

}  // namespace paddock
