#pragma once

// An operation is declared once, as a struct with `info`, a field table for its arguments and a
// `Reply` type. Tools, routes, OpenAPI, the reference page and the audit all derive from that.

#include <stop_token>

#include "api/caller.h"
#include "base/fields.h"
#include "wire/rpc.h"

namespace paddock {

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

struct Operation {
  OperationInfo info;
  FieldList parameters;
  FieldList results;
  // Validates arguments, and gives them with their proper types.
  Result<json::value> (*normalize)(const json::value& arguments);

  [[nodiscard]] std::string_view method() const {
    return info.route.substr(0, info.route.find(' '));
  }
  [[nodiscard]] std::string_view path() const { return info.route.substr(method().size() + 1); }
};

// Performs an operation for a caller who is already known: in the gateway itself, or through REST.
using Invoker = std::function<Task<Result<json::value>>(const Operation&, json::value, Observer)>;

// The operations of one file in api/. The catalogue and a feature's handlers both take it.
template <class... Requests>
struct OperationList {};

// The value of the field that is declared with `names_sandbox`. Empty if there is none.
std::string_view sandbox_named_in(FieldList fields, const json::value& object);

}  // namespace paddock
