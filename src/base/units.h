#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock {

inline constexpr std::int64_t kib = 1024;
inline constexpr std::int64_t mib = 1024 * kib;
inline constexpr std::int64_t gib = 1024 * mib;
inline constexpr std::int64_t gb = 1'000'000'000;

// Reads "512MiB", "1.5 GB" and the like, in any letter case.
Result<std::int64_t> parse_size(std::string_view text);

// Reads "90s", "10m", "1h" and the like, as milliseconds.
Result<std::int64_t> parse_duration(std::string_view text);
// In words, such as "10 minutes".
std::string format_duration(std::int64_t milliseconds);

// In the largest unit that keeps the number whole.
std::string format_size(std::int64_t bytes);

// To three digits, such as "1.25 GB".
std::string rough_size(std::int64_t bytes);

}  // namespace paddock
