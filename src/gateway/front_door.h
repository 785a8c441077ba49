#pragma once

#include "accounts/keys.h"
#include "mcp/http_transport.h"
#include "operations/services.h"
#include "rest/server.h"

namespace paddock {

// Refuses a Host or an Origin that is not loopback or one of `names`. A web page can point its own
// name at our address, but it cannot make the browser send ours.
Result<> check_host_and_origin(const http::Headers& headers, const std::vector<std::string>& names);

// Every HTTP request: checked, identified, and handed to MCP or REST.
class FrontDoor {
 public:
  FrontDoor(const Services& services, const Keys& keys, std::vector<std::string> names)
      : services_(services), keys_(keys), names_(std::move(names)) {}

  Task<> handle(http::Exchange& exchange);

 private:
  Task<> serve_signed(http::Exchange& exchange, const std::string& token);

  const Services& services_;
  const Keys& keys_;
  std::vector<std::string> names_;
  mcp::HttpTransport mcp_;
  rest::Server rest_;
};

}  // namespace paddock
