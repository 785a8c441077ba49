#include "guest/proxy_request.h"

#include <fmt/core.h>

namespace paddock::guest {

std::optional<ProxyRequest> parse_proxy_request(std::string_view bytes) {
  constexpr std::string_view scheme = "http://";
  const auto end = bytes.find("\r\n\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  const Names lines = split(bytes.substr(0, end + 2), '\n');
  const Names words = split(trim(lines[0]), ' ');
  if (words.size() != 3 || (words[0] != "CONNECT" && !words[1].starts_with(scheme)))
    return std::nullopt;

  ProxyRequest request{.tunnels = words[0] == "CONNECT"};
  const std::string_view rest = words[1].substr(request.tunnels ? 0 : scheme.size());
  std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  const std::string_view target = rest.substr(host.size());
  request.to.port = 80;
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    request.to.port = parse_integer(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  request.to.host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  if (request.to.host.empty() || request.to.port < 1 || request.to.port > 65'535)
    return std::nullopt;

  if (!request.tunnels) {
    // The client's next request may be for another server, so this connection ends with this one.
    request.onward = fmt::format("{} {}{} {}\r\nConnection: close\r\n", words[0],
                                 target.starts_with('/') ? "" : "/", target, words[2]);
    for (const auto line : std::span(lines).subspan(1)) {
      const std::string name = lowercase(line.substr(0, line.find(':')));
      if (name != "connection" && !name.starts_with("proxy-"))
        request.onward.append(line).append("\n");
    }
    request.onward += "\r\n";
  }
  request.onward += bytes.substr(end + 4);
  return request;
}

}  // namespace paddock::guest
