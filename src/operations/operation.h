#pragma once

// An operation is declared once, as a struct with `info`, a field table for its arguments, a
// `Reply` type, and `run`. Tools, routes, OpenAPI and the reference page all derive from that.

#include <stop_token>

#include "accounts/caller.h"
#include "base/fields.h"
#include "wire/rpc.h"

namespace paddock {

class ReplyMask;
struct Sandboxes;
struct Services;
struct WatchedCall;

enum class Effect : std::uint8_t {
  reads,     // Changes nothing.
  fetches,   // Changes nothing, but reaches the network.
  adds,      // Makes something new, and harms nothing.
  adjusts,   // Harms nothing, and a repeat changes nothing more.
  replaces,  // May destroy; a repeat changes nothing more.
  changes,   // May destroy.
  runs,      // Runs code, which may do anything and reach the network.
};

// What travels besides JSON. Only REST can carry bytes.
enum class Shape : std::uint8_t {
  plain,
  takes_bytes,  // From `Observer::body`.
  gives_bytes,  // As "data" events, after a "size" event if that is known.
  duplex,       // Both ways, over a WebSocket.
};

struct OperationInfo {
  std::string_view name;
  std::string_view summary;
  std::string_view route;  // Such as "GET /v1/sandboxes/{sandbox}".
  Effect effect = Effect::reads;
  Scope scope = Scope::sandboxes;
  Shape shape = Shape::plain;
  // It is a way to run any code in its sandbox, which a profile can take away.
  bool any_code = effect == Effect::runs;
  // Even when it succeeds. A refusal always is.
  bool audited = effect != Effect::reads || shape != Shape::plain;
  // It shows in the activity, with its arguments and its result.
  bool watched = scope <= Scope::sandboxes;
};

// Whether the stream of a WebSocket has only its messages' bytes, or its frames as they are.
enum class Framing : std::uint8_t { removed, untouched };

// What a way in offers to a running operation.
struct Observer {
  std::stop_token stop;
  // Events are "progress" with a line of text, or for a streamed command "started" with its job,
  // "stdout" and "stderr". The operation waits while one is delivered. May be empty.
  wire::EventSink on_event;
  Source body;
  // For a duplex operation, once it is ready: gives the caller's end.
  std::function<Task<std::shared_ptr<Stream>>(Framing)> accept;
  // The caller has hung up. That alone cancels nothing.
  std::stop_token gone;
  // If the call only reads, it is left out of the activity.
  bool quiet = false;
  // The most that the caller can take as a result, in bytes of JSON, or 0. An operation that gives
  // its answer in parts chooses them to fit.
  std::size_t result_limit = 0;
  // It comes from a program in the sandbox, and not from the person for whom that acts.
  bool from_inside = false;
};

struct Call : Observer {
  Caller caller;
  Sandboxes& sandboxes;
  const Services& services;
  ReplyMask& mask;
  std::shared_ptr<WatchedCall> watched;  // Null if it is not.
};

struct Operation {
  OperationInfo info;
  FieldList parameters;
  FieldList results;
  // Validates arguments, and gives them with their proper types.
  Result<json::value> (*normalize)(const json::value& arguments);
  Task<Result<json::value>> (*run)(Call& call, json::value arguments);

  [[nodiscard]] std::string_view method() const {
    return info.route.substr(0, info.route.find(' '));
  }
  [[nodiscard]] std::string_view path() const { return info.route.substr(method().size() + 1); }
};

// Performs an operation for a caller who is already known: in the gateway itself, or through REST.
using Invoker = std::function<Task<Result<json::value>>(const Operation&, json::value, Observer)>;

namespace detail {

template <class Arguments>
Result<json::value> normalize(const json::value& arguments) {
  const auto typed = decode<Arguments>(arguments, {.refuse_unknown = true});
  if (!typed) return typed.error();
  return encode(*typed);
}

template <class Arguments>
Task<Result<json::value>> run(Call& call, json::value arguments) {
  auto typed = decode<Arguments>(std::exchange(arguments, nullptr), {.refuse_unknown = true});
  if (!typed) co_return typed.error();
  if (Arguments::info.shape == Shape::duplex && !call.accept) {
    co_return Error{Code::invalid_argument, "this route takes a WebSocket",
                    "Let a reverse proxy pass the Upgrade header on."};
  }
  const Result<typename Arguments::Reply> reply = co_await Arguments::run(call, std::move(*typed));
  if (!reply) co_return reply.error();
  co_return encode(*reply);
}

}  // namespace detail

template <class Arguments>
Operation declare() {
  return {Arguments::info, fields_of<Arguments>(), fields_of<typename Arguments::Reply>(),
          &detail::normalize<Arguments>, &detail::run<Arguments>};
}

// The argument that most operations begin with.
struct InSandbox {
  std::string sandbox;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("sandbox", &InSandbox::sandbox, "The sandbox's name or sbx_ id.")
        .max_bytes(200);
  }
};

}  // namespace paddock
