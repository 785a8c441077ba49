#include "frontends/rest/routes.h"

#include <fmt/core.h>

#include "api/catalog.h"

namespace paddock::rest {
namespace {

// Empty for a fixed segment.
std::string_view placeholder(std::string_view segment) {
  return segment.starts_with('{') ? segment.substr(1, segment.size() - 2) : "";
}

std::optional<json::object> match(const Operation& operation, const Target& target) {
  const auto pattern = split(operation.path(), '/');
  if (pattern.size() != target.segments.size()) return std::nullopt;
  json::object arguments;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (const auto name = placeholder(pattern[i]); !name.empty()) {
      arguments[name] = target.segments[i];
    } else if (pattern[i] != target.segments[i]) {
      return std::nullopt;
    }
  }
  for (const auto& [key, value] : target.query) arguments.emplace(key, value);
  return arguments;
}

}  // namespace

bool takes_json(const Operation& operation) {
  return operation.info.shape == Shape::plain && operation.method() != "GET" &&
         operation.method() != "DELETE";
}

bool in_path(const Operation& operation, std::string_view parameter) {
  return operation.path().find(fmt::format("{{{}}}", parameter)) != std::string_view::npos;
}

Route find_route(std::string_view method, const Target& target) {
  Route route;
  for (const auto& operation : catalog()) {
    auto arguments = match(operation, target);
    if (!arguments) continue;
    if (operation.method() == method) return {&operation, std::move(*arguments)};
    route.other_methods.push_back(operation.method());
  }
  return route;
}

Result<http::Request> request_for(const Operation& operation, json::object arguments) {
  Target target;
  for (const auto segment : split(operation.path(), '/')) {
    const auto name = placeholder(segment);
    target.segments.emplace_back(name.empty() ? segment : string_of(arguments[name]));
    arguments.erase(name);
    if (target.segments.back().empty()) {
      return Error{Code::invalid_argument, "parameter " + quote(name) + " is empty",
                   "Give its name."};
    }
  }

  http::Request request{.method = std::string(operation.method())};
  if (takes_json(operation)) {
    request.headers.lines.emplace_back("Content-Type", "application/json");
    request.body = to_text(std::move(arguments));
  } else {
    for (const auto& entry : arguments) {
      const json::value& value = entry.value();
      target.query.emplace_back(entry.key(), value.is_string() ? string_of(value) : to_text(value));
    }
  }
  request.target = target.text();
  return request;
}

}  // namespace paddock::rest
