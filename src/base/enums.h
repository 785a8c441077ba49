#pragma once

// Enums with names. Beside such an enum stands `constexpr auto enum_names(TheEnum)`, which gives an
// array of its names in the order of its values.

#include <algorithm>
#include <array>

#include "base/fields.h"

namespace paddock {

template <class Enum>
concept NamedEnum = requires(Enum value) { enum_names(value); };

template <NamedEnum Enum>
std::string_view name_of(Enum value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
Names names_of() {
  const auto names = enum_names(Enum{});
  return {names.begin(), names.end()};
}

template <NamedEnum Enum>
std::vector<Enum> values_of() {
  std::vector<Enum> values(enum_names(Enum{}).size());
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = static_cast<Enum>(index);
  return values;
}

// `kind` is what the message calls such a value.
template <NamedEnum Enum>
Result<Enum> parse_enum(std::string_view kind, std::string_view name) {
  const Names names = names_of<Enum>();
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return Error{Code::invalid_argument, "there is no " + std::string(kind) + " " + quote(name),
               suggest(name, names)};
}

template <NamedEnum Enum>
struct Codec<Enum> {
  static json::object type() {
    const Names names = names_of<Enum>();
    return {{"type", "string"}, {"enum", json::array(names.begin(), names.end())}};
  }

  static Result<> decode(Enum& out, const json::value& value, const Decoding& /*decoding*/) {
    const auto parsed = parse_enum<Enum>("choice", string_of(value));
    if (!parsed) return parsed.error();
    out = *parsed;
    return {};
  }

  static json::value encode(Enum value, std::string& /*attachments*/) {
    return json::string(name_of(value));
  }
};

}  // namespace paddock
