#include "cli/agent_settings.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/fields.h"
#include "base/text.h"

namespace paddock::cli {
namespace {

Error unfit(std::string cause) {
  return {Code::invalid_argument, std::move(cause),
          "Nothing was changed. Mend the file, or add the command `paddock mcp` to it by hand."};
}

// Puts spaces in place of comments and of commas that end a list, as VS Code and Gemini allow them.
std::string as_plain_json(std::string text) {
  std::size_t comma = std::string::npos;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_line = text.compare(at, 2, "//") == 0;
    if (is_line || text.compare(at, 2, "/*") == 0) {
      const std::size_t mark = text.find(is_line ? "\n" : "*/", at + 2);
      if (!is_line && mark == std::string::npos) break;
      const std::size_t size = std::min(is_line ? mark : mark + 2, text.size()) - at;
      text.replace(at, size, size, ' ');
    }
    if (std::isspace(static_cast<unsigned char>(text[at])) != 0) continue;
    if ((text[at] == '}' || text[at] == ']') && comma != std::string::npos) text[comma] = ' ';
    comma = text[at] == ',' ? at : std::string::npos;
    if (text[at] != '"') continue;
    for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  }
  return text;
}

// In valid JSON: where the value of the outermost object's member `key` begins.
std::size_t value_of(std::string_view text, std::string_view key) {
  std::size_t found = std::string_view::npos;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' || text[at] == '[') ++depth;
    if (text[at] == '}' || text[at] == ']') --depth;
    if (text[at] != '"') continue;
    const std::size_t start = at++;
    while (text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    const std::size_t next = text.find_first_not_of(" \t\r\n", at + 1);
    if (depth == 1 && text[next] == ':' &&
        string_of(parse_json(text.substr(start, at + 1 - start)).value_or(nullptr)) == key)
      found = text.find_first_not_of(" \t\r\n", next + 1);
  }
  return found;
}

// As the first member of the object that begins at `brace`.
void insert_member(std::string& text, std::size_t brace, std::string_view indent,
                   std::string_view line, std::string_view end) {
  const std::string plain = as_plain_json(text);
  const bool is_empty = plain[plain.find_first_not_of(" \t\r\n", brace + 1)] == '}';
  text.insert(brace + 1, fmt::format("{0}{1}{2}{3}", end, indent, line,
                                     is_empty ? fmt::format("{}{}", end, indent.substr(2)) : ","));
}

std::string_view line_end_of(std::string_view text) {
  return text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
}

Result<bool> toml_has_server(std::string_view text) {
  try {
    return toml::parse(text)["mcp_servers"]["paddock"].is_table();
  } catch (const toml::parse_error& error) {
    return unfit(fmt::format("line {}: {}", error.source().begin.line, error.description()));
  }
}

}  // namespace

Result<std::string> with_json_server(std::string text, std::string_view list,
                                     const json::object& server) {
  if (trim(without_byte_order_mark(as_plain_json(text))).empty())
    text += trim(text).empty() ? "{}\n" : "\n{}\n";
  const auto settings = parse_json(without_byte_order_mark(as_plain_json(text)));
  if (!settings) return unfit(settings.error().cause);
  const json::value* servers =
      settings->is_object() ? settings->get_object().if_contains(list) : &*settings;
  if (servers != nullptr && !servers->is_object()) return unfit("it has an unexpected shape");
  if (servers != nullptr && servers->get_object().contains("paddock")) return text;

  const std::string_view end = line_end_of(text);
  if (servers == nullptr)
    insert_member(text, as_plain_json(text).find('{'), "  ", fmt::format(R"("{}": {{}})", list),
                  end);
  insert_member(text, value_of(as_plain_json(text), list), "    ",
                R"("paddock": )" + to_text(server), end);
  return text;
}

Result<std::string> with_toml_server(std::string text, const json::object& server) {
  const auto has = toml_has_server(text);
  if (!has) return has.error();
  if (*has) return text;
  const std::string_view end = line_end_of(text);
  if (!text.empty()) text.append(text.ends_with('\n') ? "" : end).append(end);
  text.append("[mcp_servers.paddock]").append(end);
  // A JSON string, number or array of strings is TOML too.
  for (const auto& entry : server)
    text += fmt::format("{} = {}{}", std::string_view(entry.key()), to_text(entry.value()), end);
  if (!toml_has_server(text)) return unfit("its mcp_servers is written inline, and takes no more");
  return text;
}

}  // namespace paddock::cli
