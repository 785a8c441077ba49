#include "base/shell_words.h"

#include "base/result.h"
#include "base/text.h"

namespace paddock {

Result<Strings> split_words(std::string_view line) {
  Strings words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    char c = line[at];
    const bool is_blank =
        open_quote == 0 && std::string_view(" \t\r\n").find(c) != std::string_view::npos;
    if (!std::exchange(in_word, !is_blank) && !is_blank) words.emplace_back();
    if (is_blank) continue;
    if (c == open_quote || (open_quote == 0 && (c == '"' || c == '\''))) {
      open_quote = open_quote == 0 ? c : '\0';
      continue;
    }
    if (c == '\\' && open_quote != '\'' && at + 1 < line.size() &&
        (open_quote == 0 ||
         std::string_view("\"\\$`").find(line[at + 1]) != std::string_view::npos)) {
      c = line[++at];
    }
    words.back() += c;
  }
  if (open_quote == 0) return words;
  return Error{Code::invalid_argument, "a quote is not closed in " + quote(line),
               "Close it, or put a backslash before it."};
}

}  // namespace paddock
