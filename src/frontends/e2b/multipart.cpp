#include "frontends/e2b/multipart.h"

#include "base/text.h"

namespace paddock::e2b {
namespace {

constexpr std::size_t max_part_head_bytes = 32'768;
constexpr std::string_view delimiter_start = "\r\n--";

Error malformed(std::string_view how) {
  return {Code::invalid_argument, "the multipart body " + std::string(how), "Send it again."};
}

// Takes a value off the front of the text. In quotes, a backslash escapes only itself or a quote,
// since browsers leave the others as they are.
std::string take_value(std::string_view& text) {
  if (!text.starts_with('"')) return std::string(trim(text.substr(0, text.find(';'))));
  std::string value;
  std::size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\\\\") || (rest.starts_with("\\\"") && rest.size() > 2)) ++at;
    value += text[at];
  }
  text.remove_prefix(at);
  return value;
}

// Of a header such as: form-data; name="file"
std::string parameter_in(std::string_view header, std::string_view wanted) {
  for (auto start = header.find(';'); start != std::string_view::npos; start = header.find(';')) {
    const auto equals = header.find('=', start);
    if (equals == std::string_view::npos) break;
    const std::string name = lowercase(trim(header.substr(start + 1, equals - start - 1)));
    header = trim(header.substr(equals + 1));
    if (std::string value = take_value(header); name == wanted) return value;
  }
  return "";
}

}  // namespace

MultipartReader::MultipartReader(Source body, std::string_view content_type)
    : body_(std::move(body)),
      delimiter_(std::string(delimiter_start) + parameter_in(content_type, "boundary")) {}

Task<Result<>> MultipartReader::read_more() {
  const auto piece = co_await body_();
  if (!piece) co_return piece.error();
  if (piece->empty()) co_return malformed("ends before its last boundary");
  buffer_ += *piece;
  co_return Result<>();
}

Task<Result<std::string>> MultipartReader::read_some() {
  while (!buffer_.starts_with(delimiter_)) {
    // Without a delimiter, the last bytes may be the beginning of one.
    const std::size_t sure = std::min(
        buffer_.find(delimiter_), buffer_.size() - std::min(buffer_.size(), delimiter_.size() - 1));
    if (sure > 0) {
      std::string piece = std::exchange(buffer_, buffer_.substr(sure));
      piece.resize(sure);
      co_return piece;
    }
    CO_RETURN_IF_ERROR(co_await read_more());
  }
  co_return "";
}

Task<Result<std::optional<MultipartReader::Part>>> MultipartReader::next_part() {
  if (delimiter_ == delimiter_start) co_return malformed("has no boundary in its Content-Type");
  for (Result<std::string> piece = "-"; piece != ""; piece = co_await read_some()) {
    if (!piece) co_return piece.error();
  }
  const auto is_last = [&] { return buffer_.compare(delimiter_.size(), 2, "--") == 0; };
  while (!is_last() && buffer_.find("\r\n\r\n", delimiter_.size()) == std::string::npos) {
    if (buffer_.size() > max_part_head_bytes)
      co_return malformed("has a part with over 32 KiB of headers");
    CO_RETURN_IF_ERROR(co_await read_more());
  }
  if (is_last()) {
    while (!(co_await body_()).value_or("").empty()) {
    }
    co_return std::nullopt;
  }

  const std::size_t end = buffer_.find("\r\n\r\n", delimiter_.size());
  Part part;
  for (const auto line : split(std::string_view(buffer_).substr(0, end), '\n')) {
    if (lowercase(line).starts_with("content-disposition:"))
      part = {parameter_in(line, "name"), parameter_in(line, "filename")};
  }
  buffer_.erase(0, end + 4);
  co_return part;
}

}  // namespace paddock::e2b
