#include "cli/options.h"

#include "base/units.h"

namespace paddock::cli {

json::object given(const ParsedArgs& args, const Names& names) {
  json::object arguments;
  for (const auto name : names) {
    std::string key(name);
    std::ranges::replace(key, '-', '_');
    if (args.has(name)) arguments[key] = args.text(name);
  }
  return arguments;
}

json::value all_given(const ParsedArgs& args, std::string_view name) {
  json::array words;
  for (const auto& text : args.all(name)) {
    for (const auto word : split(text, ',')) words.emplace_back(trim(word));
  }
  return words;
}

Result<std::int64_t> seconds_in(const ParsedArgs& args, std::string_view name) {
  if (const auto bare = parse_integer(args.text(name))) return *bare;
  const auto milliseconds = parse_duration(args.text(name));
  if (!milliseconds) return milliseconds.error().during("--" + std::string(name));
  return (*milliseconds + 999) / 1000;
}

Result<> add_size(const ParsedArgs& args, const std::string& name, json::object& arguments) {
  if (!args.has(name)) return {};
  const auto bytes = parse_size(args.text(name));
  if (!bytes) return bytes.error().during("--" + name);
  arguments[name + "_bytes"] = *bytes;
  return {};
}

StringMap variables_in(const ParsedArgs& args, std::string_view name) {
  StringMap variables;
  for (const auto& entry : args.all(name)) {
    const auto equals = entry.find('=');
    variables[entry.substr(0, equals)] = equals == std::string::npos
                                             ? environment_variable(entry.c_str())
                                             : entry.substr(equals + 1);
  }
  return variables;
}

Result<json::object> with_labels_and_ttl(const ParsedArgs& args, json::object arguments) {
  json::object& labels = arguments["labels"].emplace_object();
  for (const auto& entry : args.all("label")) {
    const auto equals = entry.find('=');
    labels[entry.substr(0, equals)] = equals == std::string::npos ? "" : entry.substr(equals + 1);
  }
  return with_ttl(args, std::move(arguments));
}

Result<json::object> with_ttl(const ParsedArgs& args, json::object arguments) {
  if (!args.has("ttl")) return arguments;
  const auto seconds = seconds_in(args, "ttl");
  if (!seconds) return seconds.error();
  arguments["ttl_seconds"] = *seconds;
  return arguments;
}

}  // namespace paddock::cli
