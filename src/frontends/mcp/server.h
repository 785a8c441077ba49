#pragma once

// MCP's methods, apart from any transport.

#include <map>

#include "base/loop.h"
#include "frontends/mcp/abandoned_calls.h"
#include "frontends/mcp/message.h"
#include "frontends/mcp/toolset.h"

namespace paddock::mcp {

// All that is remembered of a client: the legacy version agreed, and what it could cancel.
struct Session {
  std::string version = "2025-03-26";
  // Each takes the client's reason.
  std::multimap<std::string, std::function<void(std::string_view)>> in_flight;
  bool elicits = false;
  // Our own requests, by their ids, with the client's results once they have come.
  std::map<std::string, std::optional<json::value>, std::less<>> asked;
  AsyncCondition answered;
};

// One message's surroundings.
struct Context {
  std::shared_ptr<const Toolset> toolset;
  std::shared_ptr<Session> session;
  Invoker invoke;
  // Sends a notification ahead of the answer.
  std::function<void(const json::value&)> notify;
  const http::Headers* headers = nullptr;
  std::string sandbox;  // For the tools that take none.
  std::shared_ptr<AbandonedCalls> abandoned = std::make_shared<AbandonedCalls>();
};

// Answers one message, or a batch of them.
Task<Answer> answer(Context context, json::value message);

Answer parse_error(const Error& error);

}  // namespace paddock::mcp
