#include "frontends/e2b/filters.h"

#include <fmt/core.h>

#include <ctime>

#include "net/url.h"

namespace paddock::e2b {

Result<StringMap> parse_metadata_filter(std::string_view text) {
  const Error malformed{Code::invalid_argument, "the metadata filter is malformed",
                        "Give KEY=VALUE pairs with & between them, percent-encoded."};
  const auto outer = Target::parse("/?" + std::string(text));
  if (!outer) return malformed;
  StringMap wanted;
  for (const auto& [key, value] : outer->query) {
    const auto inner = Target::parse(fmt::format("/?k={}&v={}", key, value));
    if (!inner || inner->query.size() != 2) return malformed;
    wanted[inner->parameter("k")] = inner->parameter("v");
  }
  return wanted;
}

Result<std::int64_t> parse_time(const std::string& text) {
  const Error malformed{Code::invalid_argument, quote(text) + " is not a time",
                        "Write it like 2030-01-31T12:00:00Z."};
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return malformed;
  std::string fraction;
  if (*rest == '.') {
    for (++rest; std::isdigit(static_cast<unsigned char>(*rest)) != 0; ++rest) fraction += *rest;
  }
  fraction.resize(3, '0');
  rest = ::strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0') return malformed;
  const std::int64_t offset = parts.tm_gmtoff;
  return (1000 * (::timegm(&parts) - offset)) + std::stoi(fraction);
}

}  // namespace paddock::e2b
