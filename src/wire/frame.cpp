#include "wire/frame.h"

namespace paddock::wire {

void append_u32(std::string& out, std::uint32_t number) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(number >> shift);
}

std::uint32_t read_u32(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char c : bytes.substr(0, 4)) number = (number << 8U) | static_cast<unsigned char>(c);
  return number;
}

void append_frame(std::string& out, const Frame& frame) {
  const bool has_data = frame.type == FrameType::data;
  out += static_cast<char>(frame.type);
  append_u32(out, frame.channel);
  append_u32(out, has_data ? static_cast<std::uint32_t>(frame.data.size()) : frame.credit);
  out += frame.data;
}

Result<std::optional<Frame>> take_frame(std::string_view& bytes) {
  if (bytes.size() < frame_header_bytes) return std::nullopt;
  Frame frame{.type = static_cast<FrameType>(bytes[0]), .channel = read_u32(bytes.substr(1))};
  const std::uint32_t number = read_u32(bytes.substr(5));

  if (frame.type < FrameType::open || frame.type > FrameType::moved) {
    return Error{Code::unavailable, "the peer sent a frame of an unknown type", {}};
  }
  if (frame.type == FrameType::data) {
    if (number > max_frame_data) {
      return Error{Code::unavailable, "the peer sent an oversized frame", {}};
    }
    if (bytes.size() < frame_header_bytes + number) return std::nullopt;
    frame.data = bytes.substr(frame_header_bytes, number);
  } else {
    frame.credit = number;
  }
  bytes.remove_prefix(frame_header_bytes + frame.data.size());
  return frame;
}

}  // namespace paddock::wire
