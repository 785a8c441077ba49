#include "egress/request_inspector.h"

#include <charconv>

namespace paddock {
namespace {

constexpr std::size_t max_line_bytes = 8192;
// Some protocols say a few words before they begin TLS or HTTP, as SMTP and PROXY do.
constexpr int max_other_lines = 8;
// PostgreSQL's request for TLS, which begins with a zero.
constexpr std::size_t postgres_request_bytes = 8;
// What follows the first line of HTTP/2's preface.
constexpr std::size_t rest_of_preface_bytes = 8;

// Servers differ in what they take for a space, so all that any does is one here.
std::string plain(std::string_view line) {
  std::string text = lowercase(line);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c <= ' ' || c == 0x85 || c == 0xa0; }, ' ');
  return text;
}

std::string_view authority_in(std::string_view url) {
  if (const auto scheme = url.find("://"); scheme != std::string_view::npos)
    url.remove_prefix(scheme + 3);
  url = url.substr(0, url.find_first_of("/?#"));
  // What is no name at all is refused.
  return url.empty() ? "?" : url;
}

Error malformed_http() {
  return {Code::denied, "its HTTP request is malformed, or has no certain length",
          "Check the client."};
}

}  // namespace

Result<> RequestInspector::feed(std::string_view bytes) {
  while (!bytes.empty() && state_ != State::passing) {
    if (skipping_ > 0) {
      const auto skipped = std::min<std::uint64_t>(skipping_, bytes.size());
      skipping_ -= skipped;
      bytes.remove_prefix(skipped);
      continue;
    }
    const bool at_start = state_ == State::start && line_.empty();
    if (state_ == State::tls || (at_start && TlsHello::may_begin_with(bytes[0])))
      return take_tls(bytes);
    if (state_ == State::http2) return take_http2(bytes);
    if (at_start && bytes[0] == '\0' && other_lines_ < 2) {
      if (protocol_ == Protocol::unknown) protocol_ = Protocol::other;
      ++other_lines_;
      skipping_ = postgres_request_bytes;
    } else if (take_line(bytes)) {
      RETURN_IF_ERROR(read_line(line_));
      line_.clear();
      line_has_version_ = line_is_cut_ = false;
    }
  }
  return {};
}

Result<> RequestInspector::judge(std::string_view authority) const {
  auto judged = policy_.judge_request(dialled_, authority);
  if (judged || authority.empty()) return judged;
  return judged.error().during("it asks for " + quote(authority));
}

Result<> RequestInspector::take_tls(std::string_view bytes) {
  const auto state = hello_.feed(bytes);
  if (!state) return state.error();
  state_ = *state == TlsHello::State::incomplete ? State::tls : State::passing;
  if (*state != TlsHello::State::complete) return {};
  for (const auto name : hello_.server_names()) {
    // An address in that place says as little as no name.
    auto judged = IpAddress::parse(name) ? policy_.judge_nameless_tls(dialled_) : judge(name);
    if (!judged) return judged;
  }
  return hello_.server_names().empty() ? policy_.judge_nameless_tls(dialled_) : Result<>();
}

Result<> RequestInspector::take_http2(std::string_view bytes) {
  const auto hosts = (http2_ ? *http2_ : http2_.emplace()).feed(bytes);
  if (!hosts) return hosts.error();
  for (const auto& host : *hosts) {
    RETURN_IF_ERROR(judge(host));
  }
  return {};
}

// Gives whether the line is whole.
bool RequestInspector::take_line(std::string_view& bytes) {
  constexpr std::size_t kept_end = 8;
  const auto piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
  bytes.remove_prefix(piece.size());
  const std::size_t searched = line_.size() - std::min(line_.size(), kept_end);
  line_ += piece;
  if (state_ == State::start && !line_has_version_)
    line_has_version_ =
        plain(std::string_view(line_).substr(searched)).find(" http/") != std::string::npos;
  if (line_.size() > max_line_bytes + kept_end) {
    line_.erase(max_line_bytes, line_.size() - max_line_bytes - kept_end);
    line_is_cut_ = true;
  }
  return piece.ends_with('\n');
}

Result<> RequestInspector::read_line(std::string_view line) {
  line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  if (state_ == State::start) return read_first_line(line);
  // Some servers would end the line there.
  if (line.find('\r') != std::string_view::npos) return malformed_http();
  if (state_ == State::chunk_size) return read_chunk_size(line);
  if (state_ == State::headers) return line.empty() ? end_head() : read_header(line);
  if (line.empty()) state_ = State::start;
  return {};
}

// As the most lenient servers have it. Node's takes a line with no version, or with RTSP's.
bool RequestInspector::is_request_line(const Names& words) const {
  if (words.size() < 3 && line_has_version_) return true;
  constexpr auto token = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  if (words.size() < 2 || words[0].find_first_not_of(token) != std::string_view::npos) return false;
  if (line_is_cut_ && line_has_version_) return true;
  const bool has_path = words[1].starts_with('/') || words[1].find("://") != std::string_view::npos;
  if (words.size() == 3 && words[2].find('/') != std::string_view::npos)
    return has_path || words[1] == "*" || line_has_version_;
  return has_path && (words.size() == 2 || line_has_version_ || line_is_cut_);
}

Result<> RequestInspector::read_first_line(std::string_view line) {
  if (line == "PRI * HTTP/2.0") {
    skipping_ = rest_of_preface_bytes;
    state_ = State::http2;
    return {};
  }
  const std::string text = plain(line);
  const Names words = split(text, ' ');
  if (words.empty() && !line_has_version_) return {};
  if (protocol_ == Protocol::other || !is_request_line(words)) {
    if (protocol_ == Protocol::unknown && words[0] != "proxy") protocol_ = Protocol::other;
    if (++other_lines_ >= max_other_lines) state_ = State::passing;
    return {};
  }

  protocol_ = Protocol::http;
  state_ = State::headers;
  head_ = {.lacks_host = line_has_version_};
  if (words.size() < 2) return malformed_http();
  if (words[1].starts_with('/') || words[1] == "*") return {};
  head_.lacks_host = false;
  return judge(authority_in(words[1]));
}

Result<> RequestInspector::read_header(std::string_view line) {
  // A folded line could continue a name.
  if (line.starts_with(' ') || line.starts_with('\t')) return malformed_http();
  const std::string text = plain(line);
  const auto colon = std::min(text.find(':'), text.size() - 1);
  const auto name = trim(std::string_view(text).substr(0, colon));
  const auto value = trim(std::string_view(text).substr(colon + 1));
  if (name != "host" && name != "content-length" && name != "transfer-encoding") return {};
  if (line_is_cut_) return malformed_http();

  if (name == "host") {
    head_.lacks_host = false;
    return judge(value);
  }
  if (name == "transfer-encoding") {
    head_.chunked = true;
    return value == "chunked" ? Result<>() : malformed_http();
  }
  const std::int64_t length = parse_integer(value).value_or(-1);
  if (length < 0 || head_.length.value_or(length) != length) return malformed_http();
  head_.length = length;
  return {};
}

Result<> RequestInspector::end_head() {
  if (head_.chunked && head_.length) return malformed_http();
  skipping_ = head_.length.value_or(0);
  state_ = head_.chunked ? State::chunk_size : State::start;
  return head_.lacks_host ? judge("") : Result<>();
}

Result<> RequestInspector::read_chunk_size(std::string_view line) {
  if (line.empty()) return {};  // The end of the chunk before.
  const auto digits = trim(line.substr(0, line.find(';')));
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), skipping_, 16);
  if (error != std::errc() || end != digits.data() + digits.size()) return malformed_http();
  if (skipping_ == 0) state_ = State::trailers;
  return {};
}

}  // namespace paddock
