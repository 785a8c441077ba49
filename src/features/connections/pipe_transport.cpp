#include "base/time_limit.h"
#include "base/undo.h"
#include "features/connections/transport.h"

namespace paddock {
namespace {

class Piped final : public Transport {
 public:
  explicit Piped(MessagePipe pipe) : pipe_(std::move(pipe)) {}

  static Task<> read_all(std::shared_ptr<Piped> self) {
    for (int noise = 0; !self->failure_;) {
      const auto text = co_await self->pipe_.receive();
      if (!text || text->empty())
        co_return self->fail(text ? Error{Code::unavailable, "it ended its stream", "Try again."}
                                  : text.error());
      json::value message = parse_json(*text).value_or(nullptr);
      if (const json::value answer = answer_to(message); answer.is_object()) {
        const TimeLimit limit(30s);
        std::ignore = co_await self->pipe_.send(to_text(answer), limit.token());
      }
      const auto waiter = self->waiting_.find(to_text(member(message, "id")));
      if (waiter != self->waiting_.end() && member(message, "method").is_null()) {
        waiter->second = std::move(message);
        self->changed_.notify();
        noise = 0;
      } else if (++noise > max_upstream_noise) {
        self->fail(flood_error());
      }
    }
  }

  Task<Result<json::value>> send(json::object message, http::Headers /*headers*/,
                                 std::stop_token stop) override {
    const bool is_request = message.contains("id");
    const std::string id = is_request ? to_text(message["id"]) : "";
    if (is_request) waiting_[id];
    const Undo forget([&] { waiting_.erase(id); });
    const std::stop_callback on_stop(stop, [&] { changed_.notify(); });
    CO_RETURN_IF_ERROR(co_await pipe_.send(to_text(message), stop));
    if (!is_request) co_return json::value();
    json::value& response = waiting_[id];
    co_await changed_.wait_until(
        [&] { return !response.is_null() || failure_ || stop.stop_requested(); });
    if (!response.is_null()) co_return std::move(response);
    co_return failure_.value_or(call_cancelled());
  }

  void close() override { fail({Code::unavailable, "it was closed", "Try again."}); }
  [[nodiscard]] bool closed() const override { return failure_.has_value(); }

 private:
  void fail(Error error) {
    if (failure_) return;
    failure_ = std::move(error);
    pipe_.close();
    changed_.notify();
  }

  MessagePipe pipe_;
  std::map<std::string, json::value> waiting_;
  std::optional<Error> failure_;
  AsyncCondition changed_;
};

}  // namespace

TransportPtr pipe_transport(MessagePipe pipe) {
  const auto transport = std::make_shared<Piped>(std::move(pipe));
  spawn(Piped::read_all(transport));
  return transport;
}

json::value answer_to(const json::value& message) {
  if (!member(message, "method").is_string() || member(message, "id").is_null()) return nullptr;
  json::object answer{{"jsonrpc", "2.0"}, {"id", member(message, "id")}};
  if (member(message, "method") == "ping") {
    answer["result"].emplace_object();
  } else {
    answer["error"] = {{"code", -32601}, {"message", "This client offers no such method."}};
  }
  return answer;
}

Error flood_error() {
  return {Code::exhausted, "it floods us with messages that answer nothing",
          "Tell its maintainer."};
}

}  // namespace paddock
