#include "wire/rpc.h"

#include "base/undo.h"
#include "base/units.h"

namespace paddock::wire {
namespace {

// Parsed JSON takes many times the room of its text, so it has a tighter limit than bytes do.
constexpr std::size_t max_head_bytes = 2 * mib;
constexpr auto request_time_limit = 60s;
constexpr auto linger_limit = 60s;

Task<Result<>> write_message(Channel& channel, Message message) {
  const std::string head = to_text(message.head);
  std::string start;
  append_u32(start, static_cast<std::uint32_t>(head.size()));
  append_u32(start, static_cast<std::uint32_t>(message.attachments.size()));
  start += head;
  CO_RETURN_IF_ERROR(co_await channel.write(start));
  co_return co_await channel.write(message.attachments);
}

Task<Result<Message>> read_message(Channel& channel, std::size_t max_bytes) {
  std::string lengths;
  CO_RETURN_IF_ERROR(co_await fill(channel, lengths, 8));
  const std::size_t head_bytes = read_u32(lengths);
  const std::size_t attached_bytes = read_u32(lengths.substr(4));
  if (head_bytes > max_head_bytes || head_bytes + attached_bytes > max_bytes) {
    co_return Error{Code::unavailable, "the peer sent an oversized message", {}};
  }

  std::string head;
  Message message;
  auto read = co_await fill(channel, head, head_bytes);
  if (read) read = co_await fill(channel, message.attachments, attached_bytes);
  if (!read) co_return read.error();

  auto parsed = parse_json(head);
  if (!parsed) co_return Error{Code::unavailable, "the peer sent a malformed message", {}};
  message.head = std::move(*parsed);
  co_return message;
}

// Fails only if the source does: a peer that stops reading says why in its reply.
Task<Result<>> write_body(Channel& channel, const Source& body) {
  while (true) {
    const auto piece = co_await body();
    if (!piece) co_return piece.error();
    if (piece->empty()) channel.finish();
    if (piece->empty() || !co_await channel.write(*piece)) co_return Result<>();
  }
}

Task<Result<Message>> read_reply(Channel& channel, const CallOptions& options) {
  while (true) {
    auto message = co_await read_message(channel, options.max_reply_bytes);
    if (!message) co_return message;
    if (const auto& error = member(message->head, "error"); !error.is_null()) {
      co_return decode_error(error);
    }
    if (member(message->head, "event").is_null()) co_return message;

    auto event = unpack<Event>(*message, "event");
    if (!event) co_return event.error();
    if (options.on_event) co_await options.on_event(std::move(*event));
  }
}

}  // namespace

Task<Result<Message>> exchange(Channel& channel, std::string_view method, Message request,
                               CallOptions options) {
  const Alarm time_limit(options.deadline, [&] { channel.abort(); });
  const std::stop_callback on_stop(options.stop, [&] { channel.abort(); });

  request.head.as_object()["method"] = method;
  // If the request is refused before it is all sent, the reply says why.
  std::ignore = co_await write_message(channel, std::move(request));
  if (options.body && !channel.closed()) {
    if (auto sent = co_await write_body(channel, options.body); !sent) {
      channel.abort();
      co_return sent.error();
    }
  }
  auto reply = co_await read_reply(channel, options);

  if (!reply && options.stop.stop_requested()) {
    co_return call_cancelled();
  }
  if (!reply && time_limit.fired()) {
    co_return Error{Code::unavailable, "no answer came in time", "Try again."};
  }
  co_return reply;
}

Task<> Incoming::emit(Event event) const {
  std::ignore = co_await write_message(*channel, pack("event", event));
}

Task<Result<Message>> Service::answer(Incoming& call) const {
  Result<Message> request;
  {
    const Alarm time_limit(after(request_time_limit), [&] { call.channel->abort(); });
    request = co_await read_message(*call.channel, max_request_bytes_);
  }
  if (!request) co_return request;

  const auto name = string_of(member(request->head, "method"));
  const auto method = methods_.find(name);
  if (method == methods_.end()) {
    co_return Error{Code::unavailable, "this side has no method " + quote(name),
                    "It is from an older release: restart it."};
  }
  co_return co_await method->second(std::move(*request), call);
}

Task<> Service::serve(std::shared_ptr<Channel> channel) const {
  Incoming call{.channel = channel, .tunnel = nullptr};
  auto reply = co_await answer(call);
  if (!reply) {
    const json::object head{{"error", encode_error(reply.error())}};
    std::ignore = co_await write_message(*channel, {.head = head, .attachments = {}});
    co_return;
  }
  const auto written = co_await write_message(*channel, std::move(*reply));
  if (!written || !call.tunnel) co_return;

  // What the peer sent before it closed is still delivered, but the far end cannot hold us for
  // ever.
  std::optional<Alarm> last_call;
  channel->on_close([&] { last_call.emplace(after(linger_limit), [&] { call.tunnel->abort(); }); });
  const Undo forget([&] { channel->on_close(nullptr); });
  co_await splice(channel, call.tunnel);
}

}  // namespace paddock::wire
