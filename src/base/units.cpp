#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/text.h"

namespace paddock {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr std::array<Unit, 9> size_units{{
    {"TiB", 1024 * gib},
    {"TB", 1000 * gb},
    {"GiB", gib},
    {"GB", gb},
    {"MiB", mib},
    {"MB", 1'000'000},
    {"KiB", kib},
    {"KB", 1000},
    {"B", 1},
}};

constexpr std::array<Unit, 5> time_units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"min", 60'000}, {"s", 1000}}};

std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;

  const std::string name = lowercase(trim({end, text.end()}));
  for (const auto& unit : units) {
    const double value = number * static_cast<double>(unit.factor);
    if (lowercase(unit.name) == name && value < 1e18) return std::llround(value);
  }
  return std::nullopt;
}

}  // namespace

Result<std::int64_t> parse_size(std::string_view text) {
  if (const auto bytes = parse_quantity(text, size_units)) return *bytes;
  return Error{Code::invalid_argument, quote(text) + " is not a size",
               R"(Write a number and a unit, such as "512MiB" or "4GB".)"};
}

Result<std::int64_t> parse_duration(std::string_view text) {
  if (const auto milliseconds = parse_quantity(text, time_units)) return *milliseconds;
  return Error{Code::invalid_argument, quote(text) + " is not a duration",
               R"(Write a number and a unit, such as "90s", "10m" or "1h".)"};
}

std::string format_duration(std::int64_t milliseconds) {
  Unit unit{"second", 1000};
  for (const Unit larger : {Unit{"minute", 60'000}, Unit{"hour", 3'600'000}}) {
    if (milliseconds % larger.factor == 0) unit = larger;
  }
  return fmt::format("{} {}{}",
                     static_cast<double>(milliseconds) / static_cast<double>(unit.factor),
                     unit.name, milliseconds == unit.factor ? "" : "s");
}

std::string format_size(std::int64_t bytes) {
  for (const auto& unit : size_units) {
    if (bytes >= unit.factor && bytes % unit.factor == 0) {
      return fmt::format("{} {}", bytes / unit.factor, unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

std::string rough_size(std::int64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "KB", "MB", "GB"}) {
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.1f} TB", value);
}

}  // namespace paddock
