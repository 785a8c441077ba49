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
  // Its first value. Empty if there is none.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

// An http or https URL, up to its path.
struct Origin {
  std::string scheme;
  HostPort authority;

  static Result<Origin> parse(std::string_view url);
  [[nodiscard]] std::uint16_t port() const {
    return authority.port.value_or(scheme == "https" ? 443 : 80);
  }
  [[nodiscard]] std::string text() const { return scheme + "://" + authority.text(); }
};

}  // namespace paddock
