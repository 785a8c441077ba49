#include "base/json.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace paddock {
namespace {

void append_pretty(std::string& text, const json::value& value, const std::string& indent) {
  const std::string inner = indent + "  ";
  const char* separator = "\n";
  if (value.is_object() && !value.get_object().empty()) {
    text += '{';
    for (const auto& entry : value.get_object()) {
      text += std::exchange(separator, ",\n") + inner + json::serialize(entry.key()) + ": ";
      append_pretty(text, entry.value(), inner);
    }
    text += '\n' + indent + '}';
  } else if (value.is_array() && !value.get_array().empty()) {
    text += '[';
    for (const auto& item : value.get_array()) {
      text += std::exchange(separator, ",\n") + inner;
      append_pretty(text, item, inner);
    }
    text += '\n' + indent + ']';
  } else {
    text += json::serialize(value);
  }
}

}  // namespace

Result<json::value> parse_json(std::string_view text) {
  boost::system::error_code error;
  json::parse_options options;
  options.max_depth = max_json_depth;
  json::value value = json::parse(text, error, {}, options);
  if (error == json::error::too_deep) {
    return Error{Code::invalid_argument,
                 fmt::format("the JSON is nested more than {} levels deep", max_json_depth),
                 "Send a flatter value."};
  }
  if (error) {
    return Error{Code::invalid_argument, "not valid JSON: " + error.message(),
                 "Send one JSON value in UTF-8."};
  }
  return value;
}

std::string to_text(const json::value& value) { return json::serialize(value); }

std::string to_pretty_text(const json::value& value) {
  std::string text;
  append_pretty(text, value, "");
  return text;
}

const json::value& member(const json::value& value, std::string_view key) {
  static const json::value null;
  const json::value* found = value.is_object() ? value.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : null;
}

std::string_view string_of(const json::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

std::string text_in(const json::value& value, std::string_view key) {
  return std::string(string_of(member(value, key)));
}

json::array items_in(const json::value& value, std::string_view key) {
  const auto* items = member(value, key).if_array();
  return items != nullptr ? *items : json::array();
}

}  // namespace paddock
