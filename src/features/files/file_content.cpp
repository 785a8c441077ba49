#include "features/files/file_content.h"

#include <fmt/core.h>

#include "base/utf8.h"

namespace paddock {

std::string_view picture_type(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1a\n")) return "image/png";
  if (start.starts_with("\xff\xd8\xff")) return "image/jpeg";
  const bool binary = start.find('\0') != std::string_view::npos;
  if (binary && (start.starts_with("GIF87a") || start.starts_with("GIF89a"))) return "image/gif";
  if (start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP") {
    return "image/webp";
  }
  return {};
}

Result<std::string_view> as_text(std::string_view piece, std::int64_t offset, bool more) {
  if (offset == 0 && (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff"))) {
    return Error{
        Code::invalid_argument, "the file is UTF-16 text, not UTF-8",
        "Convert it with `iconv -f UTF-16 -t UTF-8`, or read it with the encoding base64."};
  }
  if (const auto nul = piece.find('\0'); nul != std::string_view::npos) {
    return Error{Code::invalid_argument,
                 fmt::format("the file is binary: it has a NUL byte at offset {}", offset + nul),
                 "Read it with the encoding base64, or examine it with `file`."};
  }

  const auto whole = more ? without_partial_end(piece) : piece;
  const auto text = offset > 0 ? without_partial_start(whole) : whole;
  if (const auto valid = valid_utf8_prefix(text); valid < text.size()) {
    return Error{Code::invalid_argument,
                 fmt::format("the file is not UTF-8 text: it has an invalid byte at offset {}",
                             offset + (text.data() - piece.data()) + valid),
                 "Convert it with `iconv`, or read it with the encoding base64."};
  }
  return text;
}

}  // namespace paddock
