#include "server/settings_readers.h"

#include <fmt/core.h>

#include "base/units.h"

namespace paddock {

Result<Milliseconds> parse_span(std::string_view none, std::string_view text) {
  if (lowercase(text) == none) return 0ms;
  const auto milliseconds = parse_duration(text);
  if (!milliseconds) return milliseconds.error();
  const Milliseconds timeout(*milliseconds);
  if (timeout >= 1s && timeout <= 366 * 24h) return timeout;
  return Error{Code::invalid_argument, "the value is out of range",
               fmt::format(R"(Use one from "1s" to "366d", or "{}".)", none)};
}

Result<std::string> parse_command(std::string_view text) {
  if (!text.empty() && text.size() <= 16 * kib && text.find('\0') == std::string_view::npos)
    return std::string(text);
  return Error{Code::invalid_argument, "it is empty, or over 16 KiB",
               "Put a long command in a script."};
}

SettingsTable::TextReader each_into(Strings& list) {
  return [&list](const std::string& text) -> Result<> {
    if (list.size() == 50) return Error{Code::invalid_argument, "there are over 50", "Join some."};
    return into(list, &parse_command)(text);
  };
}

void read_command(SettingsTable& table, std::string& command) {
  table.text("command", into(command, &parse_command));
  table.finish();
  if (command.empty()) table.check(Error{Code::invalid_argument, "it has no command", "Give one."});
}

void read_egress(SettingsTable& table, EgressPolicy& policy) {
  std::string fallback = "public";
  table.each_text("allow", into(policy.allow, &EgressRule::parse));
  table.each_text("deny", into(policy.deny, &EgressRule::parse));
  table.choice("default", {"public", "deny"}, fallback);
  policy.public_by_default = fallback == "public";
}

json::array texts_of(const std::vector<EgressRule>& rules) {
  json::array list;
  for (const auto& rule : rules) list.emplace_back(rule.text);
  return list;
}

}  // namespace paddock
