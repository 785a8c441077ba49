#pragma once

// JSON-RPC messages of MCP, in both eras: "legacy" opens with initialize, and "modern" carries its
// version in every request. The era is decided for each message.

#include <array>
#include <optional>

#include "base/json.h"
#include "net/http.h"
#include "net/mcp_versions.h"

namespace paddock::mcp {

json::array supported_versions();

namespace rpc_error {
inline constexpr int parse = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int no_such_method = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int header_mismatch = -32020;
inline constexpr int unsupported_version = -32022;
}  // namespace rpc_error

struct Answer {
  int http_status = 202;
  json::value message;  // Null when there is nothing to send.
};

// A null id is left out: the official SDK refuses it.
Answer error_answer(int http_status, const json::value& id, int code, std::string_view text);

struct Request {
  json::value id;  // Null in a notification.
  std::string method;
  json::value params;
  bool modern = false;
};

// Checks a message, and on HTTP that its headers agree. Gives the request, or else the answer to
// it.
tl::expected<Request, Answer> read_request(json::value message, const http::Headers* headers);

}  // namespace paddock::mcp
