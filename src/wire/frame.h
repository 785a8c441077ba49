#pragma once

// A frame is its type (1 byte), its channel (4), a number (4), and for `data` that many bytes.
// Numbers are big-endian.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock::wire {

enum class FrameType : std::uint8_t {
  open = 1,
  data = 2,
  credit = 3,  // The number says how many more bytes may be sent.
  finish = 4,  // No more data follows.
  close = 5,   // The sender has forgotten the channel.
  // The first and only frame of a side connection, which then carries one direction of the channel.
  // The number is 0 if the side that connected writes, and 1 if the other does.
  attach = 6,
  moved = 7,  // The sender's further data is on the side connection, with no window.
};

inline constexpr std::size_t frame_header_bytes = 9;
inline constexpr std::uint32_t max_frame_data = 65'536;

struct Frame {
  FrameType type = FrameType::open;
  std::uint32_t channel = 0;
  std::uint32_t credit = 0;
  std::string_view data;

  bool operator==(const Frame&) const = default;
};

void append_frame(std::string& out, const Frame& frame);

// Takes the first frame off `bytes`, or nothing while it is incomplete.
Result<std::optional<Frame>> take_frame(std::string_view& bytes);

void append_u32(std::string& out, std::uint32_t number);
std::uint32_t read_u32(std::string_view bytes);

}  // namespace paddock::wire
