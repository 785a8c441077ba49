#include "frontends/mcp/http_transport.h"

#include <algorithm>

#include "base/ids.h"
#include "crypto/sha256.h"

namespace paddock::mcp {
namespace {

// Many clients never end their session, so the key that has the most gives up its least used one.
constexpr std::size_t max_sessions = 10'000;
constexpr auto keep_alive_interval = 10s;
constexpr auto hang_up_check_interval = 200ms;

// Between the task that answers and the one that writes.
struct Outbox {
  std::string events;
  std::optional<Answer> answer;
  AsyncCondition changed;
};

std::string as_event(const json::value& message) {
  return message.is_null() ? "" : "event: message\ndata: " + to_text(message) + "\n\n";
}

http::Response as_response(const Answer& answer) {
  if (answer.message.is_null()) return {.status = answer.http_status};
  return http::json_response(answer.http_status, answer.message);
}

Task<> refuse(http::Exchange& exchange, int status, std::string_view text) {
  auto response = as_response(error_answer(status, nullptr, rpc_error::invalid_request, text));
  if (status == 405) response.headers.lines.emplace_back("Allow", "POST, DELETE");
  return exchange.respond(std::move(response));
}

Task<> work(Context context, json::value message, std::shared_ptr<Outbox> outbox) {
  outbox->answer = co_await answer(std::move(context), std::move(message));
  outbox->changed.notify();
}

// A quick answer goes as plain JSON. A slow one becomes an event stream, so that it can carry
// progress and no proxy or client takes it for dead.
Task<Answer> stream_until_answered(http::Exchange& exchange, Outbox& outbox,
                                   Session* cancel_on_hang_up) {
  const bool may_stream = exchange.headers().accepts("text/event-stream");
  Deadline next_write = after(1s);
  while (true) {
    if (may_stream && (!outbox.events.empty() || Clock::now() > next_write)) {
      if (!exchange.streaming()) co_await exchange.begin({{{"Content-Type", "text/event-stream"}}});
      co_await exchange.send(outbox.events.empty() ? ":\n\n" : std::exchange(outbox.events, {}));
      next_write = after(keep_alive_interval);
    }
    if (outbox.answer) co_return std::move(*outbox.answer);
    co_await outbox.changed.wait(after(hang_up_check_interval));
    if (cancel_on_hang_up != nullptr && !outbox.answer && exchange.peer_gone()) {
      for (auto& call : cancel_on_hang_up->in_flight) call.second("");
    }
  }
}

constexpr auto no_such_session = "This session has ended. Initialize again.";

}  // namespace

Task<> HttpTransport::serve(http::Exchange& exchange, Caller caller, Invoker invoke) {
  const http::Headers& headers = exchange.headers();
  if (const auto id = headers.find("Mcp-Session-Id"); id && exchange.method() == "DELETE") {
    if (!find_session(*id, caller)) return refuse(exchange, 404, no_such_session);
    sessions_.erase(sessions_.find(*id));
    return exchange.respond({});
  }
  if (exchange.method() != "POST") return refuse(exchange, 405, "Send messages with POST.");
  if (headers.media_type() != "application/json") {
    return refuse(exchange, 415, "The Content-Type must be application/json.");
  }
  if (!headers.accepts("application/json")) {
    return refuse(exchange, 406, "Accept must name application/json and text/event-stream.");
  }
  return post(exchange, std::move(caller), std::move(invoke));
}

Task<> HttpTransport::post(http::Exchange& exchange, Caller caller, Invoker invoke) {
  auto body = co_await exchange.read_body();
  auto message = body ? parse_json(std::exchange(*body, {})) : Result<json::value>(body.error());
  if (!message) co_return co_await exchange.respond(as_response(parse_error(message.error())));
  auto toolset =
      fixed_ ? Result<Toolset>(*fixed_) : choose_toolsets(exchange.target().parameter("tools"));
  if (!toolset) co_return co_await refuse(exchange, 400, toolset.error().text());

  const http::Headers& headers = exchange.headers();
  const bool modern = headers.find("MCP-Protocol-Version").value_or("") >= modern_version;
  const bool opens = !modern && string_of(member(*message, "method")) == "initialize";
  const auto id = headers.find("Mcp-Session-Id");
  const auto session =
      id && !modern && !opens ? find_session(*id, caller) : std::make_shared<Session>();
  if (!session) co_return co_await refuse(exchange, 404, no_such_session);

  std::string sandbox = exchange.target().parameter("sandbox");
  if (sandbox.empty()) sandbox = "agent-" + sha256(caller.person + " " + caller.key).substr(0, 10);
  const auto outbox = std::make_shared<Outbox>();
  const auto notify = [outbox](const json::value& notification) {
    if (outbox->events.size() < chunk_bytes) outbox->events += as_event(notification);
    outbox->changed.notify();
  };
  spawn(work({std::make_shared<Toolset>(std::move(*toolset)), session, std::move(invoke), notify,
              &headers, std::move(sandbox), abandoned_by(caller)},
             std::move(*message), outbox));
  // Only in the modern era does hanging up mean cancelling.
  const Answer answer =
      co_await stream_until_answered(exchange, *outbox, modern ? session.get() : nullptr);
  if (exchange.streaming()) co_return co_await exchange.end(as_event(answer.message));

  auto response = as_response(answer);
  if (opens && answer.http_status == 200) {
    response.headers.lines.emplace_back("Mcp-Session-Id", open_session(caller, session));
  }
  co_await exchange.respond(std::move(response));
}

std::shared_ptr<Session> HttpTransport::find_session(std::string_view id, const Caller& caller) {
  const auto found = sessions_.find(id);
  if (found == sessions_.end() || found->second.owner != caller) return nullptr;
  found->second.last_used = Clock::now();
  return found->second.session;
}

std::shared_ptr<AbandonedCalls> HttpTransport::abandoned_by(const Caller& caller) {
  std::erase_if(abandoned_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->empty();
  });
  // Programs in sandboxes have no key, and one sandbox must not hear of another's calls.
  if (fixed_) return std::make_shared<AbandonedCalls>();
  auto& calls = abandoned_[to_text(json::array{caller.workspace, caller.person, caller.key})];
  if (!calls) calls = std::make_shared<AbandonedCalls>();
  return calls;
}

std::string HttpTransport::open_session(const Caller& caller, std::shared_ptr<Session> session) {
  if (sessions_.size() >= max_sessions) {
    std::map<std::string_view, std::int64_t> counts;
    for (const auto& entry : sessions_) ++counts[entry.second.owner.key];
    sessions_.erase(std::ranges::min_element(sessions_, {}, [&](const auto& entry) {
      return std::pair(-counts.at(entry.second.owner.key), entry.second.last_used);
    }));
  }
  const std::string id = random_text(32);
  sessions_[id] = {caller, std::move(session), Clock::now()};
  return id;
}

}  // namespace paddock::mcp
