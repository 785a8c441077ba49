#include "features/secrets/header_rules.h"

#include <algorithm>

#include "features/secrets/matrix.h"

namespace paddock {
namespace {

// Gives the text with `replacement(name)` in place of each secret.
template <class Replacement>
std::string replace_secrets(std::string_view text, Replacement replacement) {
  std::string out;
  while (true) {
    const auto start = text.find(HeaderRule::secret_opening);
    const auto end = text.find('}', start);
    if (end == std::string_view::npos) return out.append(text);
    const auto name = start + HeaderRule::secret_opening.size();
    out.append(text.substr(0, start)).append(replacement(text.substr(name, end - name)));
    text.remove_prefix(end + 1);
  }
}

}  // namespace

Result<> check_header(const std::string& name, std::string_view value) {
  static const Names reserved = split(
      "host content-length transfer-encoding connection upgrade te trailer accept-encoding", ' ');
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (name.empty() || !std::ranges::all_of(name, in_name) ||
      std::ranges::count(reserved, lowercase(name)) > 0)
    return Error{Code::invalid_argument, "a rule cannot set the header " + quote(name),
                 "Name one that says nothing about the connection or the body's length."};
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' && c != '\t'; }))
    return Error{Code::invalid_argument,
                 "the value of the header " + name + " holds a control character",
                 "Look for a line break at its end, or at the end of a secret in it."};
  return {};
}

std::optional<StringMap> headers_for(const std::vector<HeaderRule>& rules, const HostPort& to) {
  std::optional<StringMap> headers;
  for (const bool with_star : {true, false}) {
    for (const HeaderRule& rule : rules) {
      if (rule.host.starts_with('*') != with_star || rule.headers.empty() ||
          !is_secret_host({rule.host}, to.host, to.port.value_or(443)))
        continue;
      StringMap& all = headers ? *headers : headers.emplace();
      for (const auto& [name, value] : rule.headers) all[name] = value;
    }
  }
  return headers;
}

Strings secrets_named_in(std::string_view value) {
  Strings names;
  replace_secrets(value, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

std::string with_secrets(std::string_view value, const StringMap& secrets) {
  return replace_secrets(value, [&](std::string_view name) { return secrets.find(name)->second; });
}

}  // namespace paddock
