#include "base/utf8.h"

namespace paddock {
namespace {

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

// How long a character with this first byte is; 0 if no character starts so.
std::size_t announced_length(char first) {
  const auto byte = static_cast<unsigned char>(first);
  if (byte < 0x80) return 1;
  if (byte < 0xc2) return 0;
  if (byte < 0xe0) return 2;
  if (byte < 0xf0) return 3;
  return byte < 0xf5 ? 4 : 0;
}

std::size_t character_length(std::string_view bytes) {
  const std::size_t length = announced_length(bytes[0]);
  if (length <= 1) return length;
  if (length > bytes.size()) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if (!is_continuation(bytes[i])) return 0;
  }
  const auto first = static_cast<unsigned char>(bytes[0]);
  const auto second = static_cast<unsigned char>(bytes[1]);
  const bool overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
  const bool surrogate = first == 0xed && second > 0x9f;
  const bool beyond_unicode = first == 0xf4 && second > 0x8f;
  return overlong || surrogate || beyond_unicode ? 0 : length;
}

}  // namespace

std::size_t valid_utf8_prefix(std::string_view bytes) {
  std::size_t end = 0;
  while (end < bytes.size()) {
    const std::size_t length = character_length(bytes.substr(end));
    if (length == 0) break;
    end += length;
  }
  return end;
}

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (true) {
    const std::size_t valid = valid_utf8_prefix(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += "\xef\xbf\xbd";
    bytes.remove_prefix(valid + 1);
  }
}

std::string_view without_partial_end(std::string_view bytes) {
  for (std::size_t present = 1; present <= 3 && present <= bytes.size(); ++present) {
    const std::size_t start = bytes.size() - present;
    if (is_continuation(bytes[start])) continue;
    return announced_length(bytes[start]) > present ? bytes.substr(0, start) : bytes;
  }
  return bytes;
}

std::string_view without_partial_start(std::string_view bytes) {
  for (int i = 0; i < 3 && !bytes.empty() && is_continuation(bytes[0]); ++i) bytes.remove_prefix(1);
  return bytes;
}

}  // namespace paddock
