#include "cli/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>
#include <map>

#include "base/text.h"
#include "cli/console.h"

namespace paddock::cli {
namespace {

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

}  // namespace

void print_table(const std::vector<Strings>& rows) {
  constexpr std::size_t max_cell_bytes = 4096;
  std::map<std::size_t, std::size_t> widths;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(one_line(row[i], max_cell_bytes)));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = one_line(row[i], max_cell_bytes);
      line.append(text).append(widths[i] - width_of(text) + 3, ' ');
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string cell(const json::value& object, std::string_view key) {
  const json::value& value = member(object, key);
  if (value.is_string() || value.is_null()) return std::string(string_of(value));
  if (value.is_double()) return fmt::format("{:.10g}", std::round(value.get_double() * 1e4) / 1e4);
  if (const auto* list = value.if_array()) {
    Names words;
    for (const auto& word : *list) words.push_back(string_of(word));
    return join(words, ",");
  }
  if (!value.is_object()) return to_text(value);
  std::string pairs;
  for (const auto& entry : value.get_object()) {
    pairs += fmt::format("{}{}={}", pairs.empty() ? "" : ",", std::string_view(entry.key()),
                         cell(value, entry.key()));
  }
  return pairs;
}

std::string time_cell(const json::value& object, std::string_view key) {
  std::tm parts{};
  if (::strptime(cell(object, key).c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return "";
  const std::int64_t seconds = (unix_ms() / 1000) - ::timegm(&parts);
  std::int64_t count = std::abs(seconds);
  const char* unit = "second";
  for (const auto& [name, factor] :
       {std::pair("minute", 60), std::pair("hour", 60), std::pair("day", 24)}) {
    if (count < factor) break;
    count /= factor;
    unit = name;
  }
  const std::string span = fmt::format("{} {}{}", count, unit, count == 1 ? "" : "s");
  return seconds >= 0 ? span + " ago" : "in " + span;
}

std::vector<Strings> table_of(const json::value& object, std::string_view key,
                              std::string_view columns) {
  std::vector<Strings> rows(1);
  for (const auto column : split(columns, ' ')) {
    for (char& c : rows[0].emplace_back(column)) c = static_cast<char>(std::toupper(c));
  }
  for (const auto& item : items_in(object, key)) {
    Strings& row = rows.emplace_back();
    for (const auto column : split(columns, ' ')) row.push_back(cell(item, column));
  }
  return rows;
}

}  // namespace paddock::cli
