#include "server/public_files.h"

#include "base/text.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr const char* console_page =
#include "embedded/console/index.html.inc"
    ;
constexpr const char* icon =
#include "embedded/console/icon.svg.inc"
    ;
constexpr const char* script =
#include "embedded/console/main.js.inc"
    ;
constexpr const char* style =
#include "embedded/console/main.css.inc"
    ;
constexpr const char* skill =
#include "embedded/skills/paddock/SKILL.md.inc"
    ;

// No string can become markup or script. The terminal sets styles, which can fetch nothing.
constexpr auto content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

http::Response file(const char* type, std::string content) {
  return {200,
          {{{"Content-Type", type},
            {"Cache-Control", "no-cache"},
            {"Content-Security-Policy", content_security_policy},
            {"Cross-Origin-Opener-Policy", "same-origin"},
            {"Referrer-Policy", "no-referrer"},
            {"X-Content-Type-Options", "nosniff"},
            {"X-Frame-Options", "DENY"}}},
          std::move(content)};
}

std::string skill_index() {
  constexpr std::string_view key = "description: ";
  const std::string_view text = skill;
  const auto start = text.find(key) + key.size();
  const json::object entry{{"name", "paddock"},
                           {"type", "skill-md"},
                           {"description", text.substr(start, text.find('\n', start) - start)},
                           {"url", "paddock/SKILL.md"},
                           {"digest", "sha256:" + sha256(text)}};
  return to_text({{"$schema", "https://schemas.agentskills.io/discovery/0.2.0/schema.json"},
                  {"skills", json::array(1, entry)}});
}

}  // namespace

std::optional<http::Response> public_file(std::string_view path) {
  if (path == "/") return file("text/html; charset=utf-8", console_page);
  if (path == "/console/main.js") return file("text/javascript", script);
  if (path == "/console/main.css") return file("text/css", style);
  if (path == "/console/icon.svg") return file("image/svg+xml", icon);
  if (path == "/.well-known/agent-skills/index.json")
    return file("application/json", skill_index());
  if (path == "/.well-known/agent-skills/paddock/SKILL.md")
    return file("text/markdown; charset=utf-8", skill);
  return std::nullopt;
}

}  // namespace paddock
