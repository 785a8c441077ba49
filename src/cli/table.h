#pragma once

#include "base/json.h"
#include "os/process.h"

namespace paddock::cli {

// In columns, the heading first. A cell may hold anyone's text.
void print_table(const std::vector<Strings>& rows);

// A member as a cell: a string as it is, an object as KEY=VALUE pairs, and nothing for null.
std::string cell(const json::value& object, std::string_view key);

// A member that is a time in RFC 3339, such as "5 minutes ago" or "in 2 hours".
std::string time_cell(const json::value& object, std::string_view key);

// A heading, and a row for each item of the member `key`. `columns` are members, with spaces.
std::vector<Strings> table_of(const json::value& object, std::string_view key,
                              std::string_view columns);

}  // namespace paddock::cli
