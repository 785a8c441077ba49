#include "hosts/containers/api.h"

#include <fmt/format.h>

#include <map>

#include "base/loop.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock {
namespace {

constexpr std::size_t max_answer_bytes = 64 * mib;

Task<Result<std::string>> next_piece(EngineApi::ConnectionPtr connection) {
  std::string piece;
  CO_RETURN_IF_ERROR(co_await connection->body().read_some(piece));
  co_return piece;
}

}  // namespace

Task<Result<EngineApi::ConnectionPtr>> EngineApi::open(http::Request request,
                                                       Clock::duration limit) const {
  auto socket = co_await connect_();
  if (!socket)
    co_return Error{Code::unavailable,
                    fmt::format("{} does not answer: {}", name_, socket.error().cause),
                    "Check it, and the operator's log."};
  const auto connection = std::make_shared<http::Connection>(std::move(*socket));
  const Alarm time_limit(after(limit), [&] { connection->abort(); });
  request.target.insert(0, prefix_);
  for (auto& line : headers_().lines) request.headers.lines.push_back(std::move(line));
  const auto head = co_await connection->send(std::move(request));
  if (!head)
    co_return Error{Code::unavailable,
                    fmt::format("the request to {} failed: {}", name_,
                                time_limit.fired() ? "no answer came in time" : head.error().cause),
                    "Try again."};
  if (head->status < 400) co_return connection;
  const std::string body = (co_await connection->body().read_body(mib)).value_or("");
  const std::string message = text_at(parse_json(body).value_or(nullptr), "message");
  const std::map<int, Code> codes{{404, Code::not_found}, {409, Code::conflict}};
  co_return Error{
      codes.contains(head->status) ? codes.at(head->status) : Code::unavailable,
      fmt::format("{} says: {}", name_, one_line(trim(message.empty() ? body : message), 1000)),
      {}};
}

Task<Result<json::value>> EngineApi::call(std::string method, std::string target, json::value body,
                                          Clock::duration limit) const {
  const http::Request request{std::move(method),
                              std::move(target),
                              {{{"Content-Type", "application/json"}}},
                              body.is_null() ? "" : to_text(body)};
  const auto connection = co_await open(request, limit);
  if (!connection) co_return connection.error();
  const Alarm time_limit(after(limit), [&] { (*connection)->abort(); });
  const auto text = co_await (*connection)->body().read_body(max_answer_bytes);
  if (!text) co_return text.error();
  co_return parse_json(*text).value_or(nullptr);
}

Task<Result<>> EngineApi::tell(std::string method, std::string target) const {
  const auto answer = co_await call(std::move(method), std::move(target));
  co_return answer || answer.error().code == Code::not_found ? Result<>() : answer.error();
}

Source body_of(EngineApi::ConnectionPtr connection) {
  return std::bind_front(&next_piece, std::move(connection));
}

Task<Result<json::value>> JsonLines::next() {
  while (buffer_.find('\n') == std::string::npos && buffer_.size() < max_answer_bytes) {
    const auto piece = co_await next_piece(connection_);
    if (!piece) co_return piece.error();
    if (piece->empty()) break;
    buffer_ += *piece;
  }
  const std::string line = buffer_.substr(0, buffer_.find('\n'));
  buffer_.erase(0, line.size() + 1);
  co_return parse_json(line).value_or(nullptr);
}

const json::value& at_path(const json::value& value, std::string_view path) {
  const json::value* found = &value;
  for (const auto key : split(path, '.')) found = &member(*found, key);
  return *found;
}

json::array items_at(const json::value& value, std::string_view path) {
  const auto* items = at_path(value, path).if_array();
  return items != nullptr ? *items : json::array();
}

std::string text_at(const json::value& value, std::string_view path) {
  return std::string(string_of(at_path(value, path)));
}

}  // namespace paddock
