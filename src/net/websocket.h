#pragma once

#include <optional>
#include <vector>

#include "net/http.h"

// A WebSocket as a stream of bytes, since that is what every reverse proxy lets through. Message
// boundaries mean nothing, and an empty message says that no more will come.
namespace paddock::websocket {

enum class Role : std::uint8_t { client, server };

// After the HTTP handshake.
std::shared_ptr<Stream> over(std::shared_ptr<Stream> connection, Role role);

// Those that ask for the upgrade.
std::vector<std::pair<std::string, std::string>> request_headers();
// Those with which a server agrees to it.
http::Headers response_headers(const http::Headers& request);

struct FrameHead {
  unsigned opcode = 0;
  bool last = true;
  std::uint64_t length = 0;
  std::string mask;  // Four bytes, or none.

  bool operator==(const FrameHead&) const = default;
};

std::string head_bytes(const FrameHead& head);
// Takes it off `bytes`, unless it is incomplete.
std::optional<FrameHead> take_head(std::string& bytes);

}  // namespace paddock::websocket
