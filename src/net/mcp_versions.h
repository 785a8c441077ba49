#pragma once

// What MCP's servers and clients both know.

#include <algorithm>
#include <array>
#include <string_view>

namespace paddock::mcp {

inline constexpr std::string_view modern_version = "2026-07-28";
inline constexpr std::array<std::string_view, 4> legacy_versions{"2025-11-25", "2025-06-18",
                                                                 "2025-03-26", "2024-11-05"};

// In the _meta of a modern request.
inline constexpr std::string_view version_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view capabilities_key = "io.modelcontextprotocol/clientCapabilities";

inline bool is_legacy_version(std::string_view version) {
  return std::ranges::count(legacy_versions, version) > 0;
}

}  // namespace paddock::mcp
