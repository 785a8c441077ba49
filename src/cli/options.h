#pragma once

#include "base/fields.h"
#include "cli/subcommand.h"

// Options that several verbs take, as arguments of operations.
namespace paddock::cli {

inline constexpr Option sandbox_option{"sandbox", "Its name or id"};

// Those of the named options that were given, under the same names.
json::object given(const ParsedArgs& args, const Names& names);

// An option that was given several times, or with commas.
json::value all_given(const ParsedArgs& args, std::string_view name);
// A duration such as 90s or 2h, or a bare number of seconds.
Result<std::int64_t> seconds_in(const ParsedArgs& args, std::string_view name);

// A size such as 2GiB, if it was given, as the argument NAME_bytes.
Result<> add_size(const ParsedArgs& args, const std::string& name, json::object& arguments);

// NAME=VALUE, or a bare NAME for our own variable.
StringMap variables_in(const ParsedArgs& args, std::string_view name = "env");

Result<json::object> with_ttl(const ParsedArgs& args, json::object arguments);
Result<json::object> with_labels_and_ttl(const ParsedArgs& args, json::object arguments);

}  // namespace paddock::cli
