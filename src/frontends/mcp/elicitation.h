#pragma once

// Asking the client's user about a result that has a `confirmation`. A legacy client gets a request
// of ours. A modern one gets the question as the call's result, and repeats the call with the
// answer.

#include "frontends/mcp/server.h"

namespace paddock::mcp {

bool takes_forms(const json::value& capabilities);
// The result for a modern client that can be asked, and has not been.
std::optional<json::object> question_for(const Request& request, const json::value& result);
// Gets the user's answer and passes it on. Without a way to ask, it says how else to confirm.
Task<Result<>> confirm(const Context& context, const Request& request, json::value result,
                       std::stop_token stop);
// If the message answers a request of ours.
void take_response(Session& session, const json::value& message);

}  // namespace paddock::mcp
