#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "net/address.h"

namespace paddock {

// The path and query of a request, decoded.
struct Target {
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> query;

  bool operator==(const Target&) const = default;

  static Result<Target> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

// An http or https URL, up to its path.
struct Origin {
  std::string scheme;
  HostPort authority;

  static Result<Origin> parse(std::string_view url);
  [[nodiscard]] std::string text() const { return scheme + "://" + authority.text(); }
};

}  // namespace paddock
