#include "features/connections/parameter_headers.h"

#include <cctype>
#include <set>

#include "base/text.h"
#include "crypto/base64.h"

namespace paddock {
namespace {

constexpr std::string_view annotation = "x-mcp-header";

// NOLINTBEGIN(misc-no-recursion): the parser bounds the depth.
std::size_t count_annotations(const json::value& value) {
  std::size_t count = 0;
  if (const auto* object = value.if_object()) {
    for (const auto& entry : *object)
      count += entry.key() == annotation && !entry.value().is_object()
                   ? 1
                   : count_annotations(entry.value());
  } else if (const auto* array = value.if_array()) {
    for (const auto& item : *array) count += count_annotations(item);
  }
  return count;
}

// Finds the annotations that are well formed and well placed.
void collect(const json::value& schema, const json::value& arguments, std::set<std::string>& names,
             http::Headers& headers) {
  const auto* properties = member(schema, "properties").if_object();
  if (properties == nullptr) return;
  for (const auto& entry : *properties) {
    const json::value& value = member(arguments, entry.key());
    const auto name = string_of(member(entry.value(), annotation));
    const auto type = string_of(member(entry.value(), "type"));
    if (is_header_name(name) && (type == "string" || type == "integer" || type == "boolean") &&
        names.insert(lowercase(name)).second && !value.is_null()) {
      headers.lines.emplace_back(
          "Mcp-Param-" + std::string(name),
          header_value(value.is_string() ? std::string(string_of(value)) : to_text(value)));
    }
    collect(entry.value(), value, names, headers);
  }
}
// NOLINTEND(misc-no-recursion)

}  // namespace

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  });
}

std::string header_value(std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) &&
                     trim(text) == text && !(text.starts_with("=?base64?") && text.ends_with("?="));
  return plain ? std::string(text) : "=?base64?" + to_base64(text) + "?=";
}

std::optional<http::Headers> parameter_headers(const json::value& schema,
                                               const json::value& arguments) {
  std::set<std::string> names;
  http::Headers headers;
  collect(schema, arguments, names, headers);
  return names.size() == count_annotations(schema) ? std::optional(std::move(headers))
                                                   : std::nullopt;
}

}  // namespace paddock
