#include "features/connections/config.h"

#include "features/connections/parameter_headers.h"
#include "features/secrets/leases.h"
#include "net/url.h"

namespace paddock {
namespace {

constexpr auto catalogue_text =
#include "embedded/src/features/connections/catalogue.json.inc"
    ;

Error unfit(std::string cause) {
  return {Code::invalid_argument, std::move(cause), "See `paddock connection add --help`."};
}

Result<> check_stdio(const ConnectionConfig& config) {
  if (config.command.empty() || config.command.find('\0') != std::string::npos ||
      !config.url.empty())
    return unfit("a stdio server has a command, and no url");
  if (config.auth != "none")
    return unfit("a stdio server gets its credentials as secrets, and has no auth");
  const auto requests = parse_secret_requests(config.secrets);
  return requests ? Result<>() : requests.error();
}

Result<> check_remote(const ConnectionConfig& config) {
  RETURN_IF_ERROR(Url::parse(config.url));
  if (!config.command.empty() || !config.profile.empty() || !config.secrets.empty())
    return unfit("only a stdio server has a command, a profile and secrets");
  return {};
}

Result<> check_auth(const ConnectionConfig& config) {
  const std::string header = lowercase(config.header);
  const bool is_ours =
      header.starts_with("mcp-") || header.starts_with("content-") ||
      std::ranges::count(Names{"host", "accept", "connection", "transfer-encoding"}, header) > 0;
  if (config.auth == "custom-header" ? !is_header_name(header) || is_ours : !header.empty())
    return unfit(
        "custom-header, and only that, takes the name of a header that is not HTTP's or MCP's own");
  if (config.auth != "browser-oauth" && !(config.client_id.empty() && config.scope.empty()))
    return unfit("only browser-oauth takes client_id and scope");
  if (!config.secret.empty() &&
      (config.auth == "none" || (config.auth == "browser-oauth" && config.client_id.empty())))
    return unfit("the secret would not be used: give auth, or for browser-oauth client_id");
  return {};
}

}  // namespace

HostPort place_of(const ConnectionConfig& config) {
  const Origin origin = Url::parse(config.url).value_or(Url{}).origin;
  return {origin.authority.host, origin.port()};
}

bool is_custom(const ConnectionConfig& config) {
  return std::ranges::none_of(connection_catalogue(), [&](const auto& entry) {
    return string_of(member(entry.value(), "url")) == config.url;
  });
}

const json::object& connection_catalogue() {
  static const json::object catalogue = parse_json(catalogue_text).value().as_object();
  return catalogue;
}

Result<ConnectionConfig> completed(ConnectionConfig config) {
  RETURN_IF_ERROR(check_name(config.name));
  if (config.url.empty() && config.command.empty()) {
    const json::value* known = connection_catalogue().if_contains(config.name);
    if (known == nullptr) {
      Names names;
      for (const auto& entry : connection_catalogue()) names.emplace_back(entry.key());
      return Error{Code::not_found, "the catalogue has no server " + quote(config.name),
                   suggest(config.name, names) + " For another, give its url or its command."};
    }
    config.url = string_of(member(*known, "url"));
    if (config.auth.empty()) config.auth = string_of(member(*known, "auth"));
  }
  if (config.transport.empty()) config.transport = config.command.empty() ? "http" : "stdio";
  if (config.auth.empty()) config.auth = "none";
  if (config.credentials.empty())
    config.credentials =
        config.auth == "browser-oauth" || config.auth == "cli-session" ? "person" : "workspace";
  auto valid = config.transport == "stdio" ? check_stdio(config) : check_remote(config);
  if (valid) valid = check_auth(config);
  if (!valid) return valid.error();
  return config;
}

}  // namespace paddock
