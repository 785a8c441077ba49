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
  const bool is_empty = text[text.find_first_not_of(" \t\r\n", brace + 1)] == '}';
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

Result<std::string> with_json_server(std::string text, const Strings& command) {
  if (trim(text).empty()) text = "{}\n";
  const auto settings = parse_json(without_byte_order_mark(text));
  if (!settings) return unfit(settings.error().cause);
  const json::value* servers =
      settings->is_object() ? settings->get_object().if_contains("mcpServers") : &*settings;
  if (servers != nullptr && !servers->is_object()) return unfit("it has an unexpected shape");
  if (servers != nullptr && servers->get_object().contains("paddock")) return text;

  const std::string_view end = line_end_of(text);
  if (servers == nullptr) insert_member(text, text.find('{'), "  ", R"("mcpServers": {})", end);
  const json::object server{{"type", "stdio"},
                            {"command", command.at(0)},
                            {"args", encode(Strings(command.begin() + 1, command.end()))}};
  insert_member(text, value_of(text, "mcpServers"), "    ", R"("paddock": )" + to_text(server),
                end);
  return text;
}

Result<std::string> with_toml_server(std::string text, const Strings& command) {
  const auto has = toml_has_server(text);
  if (!has) return has.error();
  if (*has) return text;
  const std::string_view end = line_end_of(text);
  if (!text.empty()) text.append(text.ends_with('\n') ? "" : end).append(end);
  // A JSON string or array of strings is TOML too. Codex would give a call only a minute,
  // and passes on only the variables that are named.
  const Strings variables{"PADDOCK_URL",    "PADDOCK_TOKEN", "PADDOCK_STATE_DIR",
                          "PADDOCK_CONFIG", "PADDOCK_CACHE", "PADDOCK_NO_START",
                          "SSL_CERT_FILE",  "SSL_CERT_DIR"};
  text += fmt::format(
      "[mcp_servers.paddock]{0}command = {1}{0}args = {2}{0}env_vars = {3}{0}tool_timeout_sec = "
      "660{0}",
      end, to_text(json::value(command.at(0))),
      to_text(encode(Strings(command.begin() + 1, command.end()))), to_text(encode(variables)));
  if (!toml_has_server(text)) return unfit("its mcp_servers is written inline, and takes no more");
  return text;
}

}  // namespace paddock::cli
