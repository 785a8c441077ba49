#pragma once

// The Connect protocol, with JSON, as the daemon in E2B's sandboxes speaks it.

#include "base/time_limit.h"
#include "frontends/e2b/responses.h"
#include "net/hang_up_watch.h"

namespace paddock::e2b {

enum class FrameKind : std::uint8_t { message = 0, end = 2 };

std::string frame_of(FrameKind kind, const json::value& content);
// Takes a whole message off the front of the buffer. Empty if it has none yet.
Result<std::optional<json::value>> take_frame(std::string& buffer);

// These two have a code of their own in the protocol.
Error already_exists(const std::string& path);
Error deadline_exceeded();

json::object rpc_error(const Error& error);
http::Response unary_response(const Result<json::value>& outcome);

// One call with frames in both directions.
class RpcStream {
 public:
  RpcStream(http::Exchange& exchange, const json::value& keepalive);

  // Empty at the end of the request.
  Task<Result<std::optional<json::value>>> receive();
  // The request of a call that has only one.
  Task<Result<json::value>> receive_only_message();
  Task<> send(const json::value& message) {
    return out_.send(frame_of(FrameKind::message, message));
  }
  Task<Result<json::value>> keep_alive_during(Task<Result<json::value>> work) {
    return out_.keep_alive_during(std::move(work));
  }
  Task<> end(Result<> outcome);

  [[nodiscard]] std::optional<std::int64_t> timeout_ms() const { return timeout_ms_; }
  // The client has hung up, or its deadline has come.
  [[nodiscard]] std::stop_token gone() const { return deadline_.token(); }

 private:
  http::Exchange& exchange_;
  std::optional<std::int64_t> timeout_ms_;
  http::HangUpWatch hang_up_;
  TimeLimit deadline_;
  StreamedResponse out_;
  std::string buffer_;
};

using UnaryMethod = Task<Result<json::value>> (*)(Visit&, json::value request);
using StreamMethod = Task<Result<>> (*)(Visit&, RpcStream&);

struct RpcService {
  std::map<std::string, UnaryMethod, std::less<>> unary;
  std::map<std::string, StreamMethod, std::less<>> streams;
  json::value keepalive;
};

const RpcService& process_service();
const RpcService& filesystem_service();

// The user that a call names. Empty if it names none.
std::string user_in(const http::Headers& headers);

}  // namespace paddock::e2b
