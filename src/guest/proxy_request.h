#pragma once

#include "wire/guest_protocol.h"

namespace paddock::guest {

struct ProxyRequest {
  wire::Dial to;
  bool tunnels = false;
  std::string onward;  // The first bytes for the server.
};

// From bytes that hold the whole head of a request to an HTTP proxy. Pure.
std::optional<ProxyRequest> parse_proxy_request(std::string_view bytes);

}  // namespace paddock::guest
