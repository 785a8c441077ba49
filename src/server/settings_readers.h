#pragma once

// Kinds of value that several tables of the settings have.

#include "base/clock.h"
#include "egress/policy.h"
#include "os/process.h"
#include "toml/settings_table.h"

namespace paddock {

// A reader that stores what `parse` makes of the text.
template <class Target, class Parse>
SettingsTable::TextReader into(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) -> Result<> {
    auto value = parse(trim(text));
    if (!value) return value.error();
    if constexpr (requires { target.push_back(*value); }) {
      target.push_back(std::move(*value));
    } else {
      target = std::move(*value);
    }
    return {};
  };
}

// `none` is the word for zero.
Result<Milliseconds> parse_span(std::string_view none, std::string_view text);
Result<std::string> parse_command(std::string_view text);
SettingsTable::TextReader each_into(Strings& list);

// The last key of its table, which must be there.
void read_command(SettingsTable& table, std::string& command);
void read_egress(SettingsTable& table, EgressPolicy& policy);
json::array texts_of(const std::vector<EgressRule>& rules);

}  // namespace paddock
