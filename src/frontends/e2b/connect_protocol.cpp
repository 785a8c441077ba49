#include "frontends/e2b/connect_protocol.h"

#include "crypto/base64.h"

namespace paddock::e2b {
namespace {

constexpr std::size_t frame_head_bytes = 5;
constexpr std::string_view exists_ending = " already exists";
constexpr std::string_view deadline_cause = "the call's deadline has passed";

struct RpcCode {
  std::string_view name;
  int status;
};

RpcCode rpc_code(const Error& error) {
  if (is_not_offered(error)) return {"unimplemented", 501};
  if (names_unknown_user(error)) return {"unauthenticated", 401};
  if (error.cause == deadline_cause) return {"deadline_exceeded", 504};
  switch (error.code) {
    case Code::invalid_argument:
    case Code::too_large:
      return {"invalid_argument", 400};
    case Code::unauthenticated:
      return {"unauthenticated", 401};
    case Code::denied:
      return {"permission_denied", 403};
    case Code::not_found:
      return {"not_found", 404};
    case Code::conflict:
      return error.cause.ends_with(exists_ending) ? RpcCode{"already_exists", 409}
                                                  : RpcCode{"failed_precondition", 400};
    case Code::exhausted:
      return {"resource_exhausted", 429};
    case Code::cancelled:
      return {"canceled", 499};
    default:
      // The SDKs take "unavailable" for the end of the sandbox.
      return {"internal", 500};
  }
}

std::optional<std::int64_t> positive_header(const http::Exchange& exchange, std::string_view name) {
  const auto number = parse_integer(exchange.headers().find(name).value_or(""));
  // The protocol allows ten digits.
  return number > 0 && number < 10'000'000'000 ? number : std::nullopt;
}

}  // namespace

std::string frame_of(FrameKind kind, const json::value& content) {
  const std::string text = to_text(content);
  std::string frame(1, static_cast<char>(kind));
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(text.size() >> shift);
  return frame + text;
}

Result<std::optional<json::value>> take_frame(std::string& buffer) {
  if (buffer.size() < frame_head_bytes) return std::nullopt;
  std::size_t size = 0;
  for (const unsigned char byte : buffer.substr(1, 4)) size = (size << 8U) | byte;
  if (buffer[0] != 0) return not_offered("compressed frames", "Send plain JSON.");
  if (size > http::max_body_bytes)
    return Error{Code::too_large, "a message is over 64 MiB", "Send it in pieces."};
  if (buffer.size() < frame_head_bytes + size) return std::nullopt;
  auto message = parse_json(std::string_view(buffer).substr(frame_head_bytes, size));
  buffer.erase(0, frame_head_bytes + size);
  if (!message) return message.error();
  return std::optional<json::value>(std::move(*message));
}

Error already_exists(const std::string& path) {
  return {Code::conflict, path + std::string(exists_ending), {}};
}

Error deadline_exceeded() { return {Code::cancelled, std::string(deadline_cause), {}}; }

json::object rpc_error(const Error& error) {
  return {
      {"code", rpc_code(error).name},
      {"message", names_unknown_user(error) ? "invalid username: " + error.cause : error.text()}};
}

http::Response unary_response(const Result<json::value>& outcome) {
  return outcome
             ? http::json_response(200, *outcome)
             : http::json_response(rpc_code(outcome.error()).status, rpc_error(outcome.error()));
}

RpcStream::RpcStream(http::Exchange& exchange, const json::value& keepalive)
    : exchange_(exchange),
      timeout_ms_(positive_header(exchange, "Connect-Timeout-Ms")),
      hang_up_(exchange),
      deadline_(timeout_ms_ ? Milliseconds(*timeout_ms_) : Milliseconds(std::chrono::years(10)),
                hang_up_.token()),
      out_(exchange,
           {"application/connect+json", frame_of(FrameKind::message, keepalive),
            std::chrono::seconds(std::min<std::int64_t>(
                positive_header(exchange, "Keepalive-Ping-Interval").value_or(90), 3600))}) {}

Task<Result<std::optional<json::value>>> RpcStream::receive() {
  while (true) {
    auto message = take_frame(buffer_);
    if (!message || *message) co_return message;
    const auto piece = co_await exchange_.read_some();
    if (!piece) co_return piece.error();
    if (piece->empty() && buffer_.empty()) co_return std::nullopt;
    if (piece->empty())
      co_return Error{Code::invalid_argument, "the request ends within a frame", "Send all of it."};
    buffer_ += *piece;
  }
}

Task<Result<json::value>> RpcStream::receive_only_message() {
  auto first = co_await receive();
  if (!first) co_return first.error();
  // Its end must be read too, or the connection could not be used again.
  const auto second = co_await receive();
  if (!second) co_return second.error();
  if (std::optional<json::value>& message = *first; message && !*second)
    co_return std::move(*message);
  co_return Error{Code::invalid_argument, "this call takes one message", "Send exactly one."};
}

Task<> RpcStream::end(Result<> outcome) {
  if (!outcome && deadline_.expired()) outcome = deadline_exceeded();
  json::object last;
  if (!outcome) last["error"] = rpc_error(outcome.error());
  co_await out_.end(frame_of(FrameKind::end, last));
}

std::string user_in(const http::Headers& headers) {
  const Names words = split(headers.find("Authorization").value_or(""), ' ');
  if (words.size() != 2 || lowercase(words[0]) != "basic") return "";
  const std::string credentials = from_base64(words[1]).value_or("");
  return credentials.substr(0, credentials.find(':'));
}

}  // namespace paddock::e2b
