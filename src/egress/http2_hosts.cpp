#include "egress/http2_hosts.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::size_t header_bytes = 9;
constexpr std::size_t priority_bytes = 5;
constexpr std::size_t max_header_bytes = 65'536;  // Of a frame of headers, and of HPACK's table.

std::size_t byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

std::size_t payload_size(std::string_view frame) {
  return (byte_at(frame, 0) << 16U) | (byte_at(frame, 1) << 8U) | byte_at(frame, 2);
}

Error malformed_http2() {
  return {Code::denied, "its HTTP/2 headers are malformed, or over 64 KiB", "Check the client."};
}

}  // namespace

Http2Hosts::Http2Hosts() : inflater_(nullptr, &::nghttp2_hd_inflate_del) {
  nghttp2_hd_inflater* made = nullptr;
  if (::nghttp2_hd_inflate_new(&made) != 0) throw std::bad_alloc();
  inflater_.reset(made);
  ::nghttp2_hd_inflate_change_table_size(made, max_header_bytes);
}

Result<std::vector<std::string>> Http2Hosts::feed(std::string_view bytes) {
  const auto fill_to = [&](std::size_t size) {
    const auto taken = bytes.substr(0, size - std::min(size, frame_.size()));
    frame_ += taken;
    bytes.remove_prefix(taken.size());
    return frame_.size() >= size;
  };
  std::vector<std::string> hosts;
  while (true) {
    const std::size_t skipped = std::min(skipping_, bytes.size());
    skipping_ -= skipped;
    bytes.remove_prefix(skipped);
    if (!fill_to(header_bytes)) return hosts;

    if (frame_[3] == NGHTTP2_HEADERS || frame_[3] == NGHTTP2_CONTINUATION) {
      if (payload_size(frame_) > max_header_bytes) return malformed_http2();
      if (!fill_to(header_bytes + payload_size(frame_))) return hosts;
      RETURN_IF_ERROR(read_headers(hosts));
    } else {
      skipping_ = payload_size(frame_);
    }
    frame_.clear();
  }
}

Result<> Http2Hosts::read_field(std::string_view name, std::string_view value,
                                std::vector<std::string>& hosts) {
  is_request_ = is_request_ || name == ":method";
  if (name != ":authority" && lowercase(name.substr(0, 5)) != "host") return {};
  has_host_ = true;
  // One byte can repeat a long value, so only what a name could be is kept.
  value = value.substr(0, 300);
  if (std::ranges::count(hosts, value) == 0) hosts.emplace_back(value);
  return hosts.size() > 100 ? malformed_http2() : Result<>();
}

Result<> Http2Hosts::read_headers(std::vector<std::string>& hosts) {
  const std::size_t flags = byte_at(frame_, 4);
  std::string_view block = std::string_view(frame_).substr(header_bytes);
  if (frame_[3] == NGHTTP2_HEADERS) {
    const bool padded = (flags & NGHTTP2_FLAG_PADDED) != 0;
    const std::size_t before =
        (padded ? 1 : 0) + ((flags & NGHTTP2_FLAG_PRIORITY) != 0 ? priority_bytes : 0);
    const std::size_t padding = padded && !block.empty() ? byte_at(block, 0) : 0;
    if (before + padding > block.size()) return malformed_http2();
    block = block.substr(before, block.size() - before - padding);
  }

  const bool is_last = (flags & NGHTTP2_FLAG_END_HEADERS) != 0;
  while (true) {
    nghttp2_nv field{};
    int state = 0;
    const auto used = ::nghttp2_hd_inflate_hd2(inflater_.get(), &field, &state,
                                               reinterpret_cast<const std::uint8_t*>(block.data()),
                                               block.size(), is_last ? 1 : 0);
    if (used < 0) return malformed_http2();
    block.remove_prefix(used);
    if ((state & NGHTTP2_HD_INFLATE_EMIT) != 0) {
      const std::string_view name(reinterpret_cast<const char*>(field.name), field.namelen);
      const std::string_view value(reinterpret_cast<const char*>(field.value), field.valuelen);
      RETURN_IF_ERROR(read_field(name, value, hosts));
    } else if (block.empty()) {
      break;
    }
    if ((state & NGHTTP2_HD_INFLATE_FINAL) != 0) break;
  }
  if (!is_last) return {};
  ::nghttp2_hd_inflate_end_headers(inflater_.get());
  if (is_request_ && !has_host_) hosts.emplace_back();
  is_request_ = has_host_ = false;
  return {};
}

}  // namespace paddock
