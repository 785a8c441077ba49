#pragma once

// Calls over channels. The caller opens a channel and sends one request; the other side sends any
// number of events and then one reply. Closing the channel abandons the call. Some requests are
// followed by a body of raw bytes, which ends when the caller finishes its side.
//
// A message is two lengths (4 bytes each), a JSON object, and the bytes that the object refers to.
// A request type has a field table, a `method` name and a `Reply` type.

#include <stop_token>

#include "base/fields.h"
#include "wire/mux.h"

namespace paddock::wire {

struct Message {
  json::value head;
  std::string attachments;
};

// News from a call that is still running.
struct Event {
  std::string kind;
  Bytes bytes;

  static void describe(Fields<Event>& fields) {
    fields.required("kind", &Event::kind).max_bytes(32);
    fields.required("bytes", &Event::bytes);
  }
};

using EventSink = std::function<Task<>(Event)>;

struct CallOptions {
  Deadline deadline = after(60s);
  std::stop_token stop;
  EventSink on_event;
  std::size_t max_reply_bytes = 8'388'608;
  Source body;
};

template <class T>
Message pack(std::string_view key, const T& value) {
  Message message;
  message.head.emplace_object()[key] = Codec<T>::encode(value, message.attachments);
  return message;
}

template <class T>
Result<T> unpack(const Message& message, std::string_view key) {
  auto value = decode<T>(member(message.head, key), {.attachments = message.attachments});
  if (value) return value;
  return Error{Code::unavailable, "the peer sent a malformed message: " + value.error().cause, {}};
}

// Sends a request and waits for its reply.
Task<Result<Message>> exchange(Channel& channel, std::string_view method, Message request,
                               CallOptions options);

// After the reply the channel is free for a method that goes on to carry raw bytes.
template <class Request>
Task<Result<typename Request::Reply>> call(std::shared_ptr<Channel> channel, Request request,
                                           CallOptions options = {}) {
  const auto reply =
      co_await exchange(*channel, Request::method, pack("request", request), std::move(options));
  if (!reply) co_return reply.error();
  co_return unpack<typename Request::Reply>(*reply, "reply");
}

// A call, as its handler sees it.
struct Incoming {
  std::shared_ptr<Channel> channel;
  // If the handler sets this and succeeds, the channel is spliced to it after the reply.
  std::shared_ptr<Stream> tunnel;

  // If the caller has gone, the channel says so.
  [[nodiscard]] Task<> emit(Event event) const;
};

class Service {
 public:
  explicit Service(std::size_t max_request_bytes) : max_request_bytes_(max_request_bytes) {}

  template <class Request>
  using Handler = std::function<Task<Result<typename Request::Reply>>(Request, Incoming&)>;

  template <class Request>
  void on(Handler<Request> handler) {
    methods_[Request::method] = [handler = std::move(handler)](Message request, Incoming& call) {
      return dispatch<Request>(handler, std::move(request), call);
    };
  }

  // Answers the one call on a channel. The service must outlive it.
  Task<> serve(std::shared_ptr<Channel> channel) const;

 private:
  template <class Request>
  static Task<Result<Message>> dispatch(const Handler<Request>& handler, Message message,
                                        Incoming& call) {
    auto request = unpack<Request>(std::exchange(message, {}), "request");
    if (!request) co_return request.error();
    const auto reply = co_await handler(std::move(*request), call);
    if (!reply) co_return reply.error();
    co_return pack("reply", *reply);
  }

  Task<Result<Message>> answer(Incoming& call) const;

  std::size_t max_request_bytes_;
  std::map<std::string_view, std::function<Task<Result<Message>>(Message, Incoming&)>> methods_;
};

// For a handler that has its answer at once.
template <class T>
Task<T> ready(T value) {
  co_return value;
}

}  // namespace paddock::wire
