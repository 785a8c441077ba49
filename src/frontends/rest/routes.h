#pragma once

// Operations as HTTP requests, both ways. Arguments that the path does not hold go in the query for
// GET, DELETE and a body of raw bytes, and otherwise in a JSON body.

#include "api/operation.h"
#include "net/http_client.h"
#include "net/url.h"

namespace paddock::rest {

// With this in Accept, a call that has events is answered with one JSON object to a line:
// {"event": KIND, "data": BASE64} for each, then {"result": ...} or {"error": ...}.
inline constexpr auto event_stream_type = "application/x-ndjson";

// A caller may name its call in this header, and cancel it with DELETE /v1/calls/NAME.
inline constexpr auto call_header = "Paddock-Call";

// It carries `Observer::result_limit`.
inline constexpr auto result_limit_header = "Paddock-Result-Limit";
// It stands for the parameter idempotency_key.
inline constexpr auto idempotency_header = "Idempotency-Key";

inline constexpr auto bytes_type = "application/octet-stream";

bool takes_json(const Operation& operation);
bool in_path(const Operation& operation, std::string_view parameter);

struct Route {
  const Operation* operation = nullptr;
  json::object arguments;  // From the path and the query.
  Names other_methods;     // Those that the path does take, when no operation matched.
};

Route find_route(std::string_view method, const Target& target);

// `arguments` must be normalised.
Result<http::Request> request_for(const Operation& operation, json::object arguments);

}  // namespace paddock::rest
