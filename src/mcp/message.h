#pragma once

// JSON-RPC messages of MCP, in both eras: "legacy" opens with initialize, and "modern" carries its
// version in every request. The era is decided for each message.

#include <array>
#include <optional>

#include "base/json.h"
#include "net/http.h"

namespace paddock::mcp {

inline constexpr std::string_view modern_version = "2026-07-28";
inline constexpr std::array<std::string_view, 4> legacy_versions{"2025-11-25", "2025-06-18",
                                                                 "2025-03-26", "2024-11-05"};

// In the _meta of a modern request.
inline constexpr std::string_view version_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view capabilities_key = "io.modelcontextprotocol/clientCapabilities";

bool is_legacy_version(std::string_view version);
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
