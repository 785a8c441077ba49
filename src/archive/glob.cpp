#include "archive/glob.h"

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::size_t max_alternatives = 256;

// Expands the innermost braces first. Those without a partner are ordinary characters.
void expand_braces(const std::string& text, Strings& all) {
  if (all.size() > max_alternatives) return;
  std::size_t open = std::string::npos;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '{') open = at;
    if (text[at] != '}' || open == std::string::npos) continue;
    for (std::size_t start = open + 1; start <= at;) {
      const std::size_t end = std::min(text.find(',', start), at);
      expand_braces(text.substr(0, open) + text.substr(start, end - start) + text.substr(at + 1),
                    all);
      start = end + 1;
    }
    return;
  }
  all.push_back(text);
}

}  // namespace

Result<Glob> Glob::parse(std::string_view text) {
  Glob glob;
  text = trim(text);
  glob.negated_ = text.empty() || text.starts_with('!');
  if (text.starts_with('!')) text.remove_prefix(1);

  Strings alternatives;
  expand_braces(std::string(text), alternatives);
  if (alternatives.size() > max_alternatives)
    return Error{Code::too_large, "the glob has over 256 alternatives", "Use fewer braces."};
  for (std::string& rule : alternatives) {
    if (rule.starts_with("./")) rule.erase(0, 1);
    if (rule.starts_with('#') || rule.starts_with('!')) rule.insert(0, "\\");

    glob.names_folders_ = glob.names_folders_ || rule.ends_with('/');
    glob.rules_.add("", rule);
  }
  return glob;
}

bool Glob::matches(std::string_view path) const {
  bool named = rules_.ignores(path, false);
  for (auto slash = path.find('/'); !named && slash != std::string_view::npos;
       slash = path.find('/', slash + 1))
    named = (negated_ || names_folders_) && rules_.ignores(path.substr(0, slash), true);
  return named != negated_;
}

}  // namespace paddock
