#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "net/address.h"

namespace paddock {

using Form = std::vector<std::pair<std::string, std::string>>;
// As a query, or the body of a form.
std::string form_text(const Form& form);

// The path and query of a request, decoded.
struct Target {
  std::vector<std::string> segments;
  Form query;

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

struct Url {
  Origin origin;
  std::string target;  // The path and the query, encoded.

  // Encodes spaces and the like, as a browser does, and drops the fragment.
  static Result<Url> parse(std::string_view text);
  [[nodiscard]] Result<Url> resolve(std::string_view reference) const;
  [[nodiscard]] std::string text() const { return origin.text() + target; }
  [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }
  [[nodiscard]] Url with(const Form& query) const;
};

}  // namespace paddock
