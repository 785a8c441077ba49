#include "cli/console.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/fields.h"
#include "base/files.h"
#include "cli/table.h"

namespace paddock::cli {

void print(std::string_view text) {
  std::ignore = write_all(STDOUT_FILENO, fmt::format("{}\n", text));
}

void remark(std::string_view text) {
  std::ignore = write_all(STDERR_FILENO, fmt::format("paddock: {}\n", one_line(text, 8000)));
}

void print_json(const json::value& value) { print(to_pretty_text(value)); }

int show(const Common& common, const json::value& value, std::string_view line) {
  return show(common, value, std::vector<Strings>{{std::string(line)}});
}

int show(const Common& common, const json::value& value, const std::vector<Strings>& table) {
  common.json ? print_json(value) : print_table(table);
  return 0;
}

std::string harmless(std::string text) {
  if (::isatty(STDOUT_FILENO) == 0) return text;
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < 0x20 && c != '\n' && c != '\t'; }, '?');
  return text;
}

int fail(const Common& common, const Error& error) {
  if (common.json) print_json(json::object{{"error", encode_error(error)}});
  remark(error.text());
  return 1;
}

Result<> require_root(std::string remedy) {
  if (::geteuid() == 0) return {};
  return Error{Code::denied, "this needs root", std::move(remedy)};
}

}  // namespace paddock::cli
