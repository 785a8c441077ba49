#pragma once

#include <map>

#include "api/operation.h"
#include "net/http_server.h"

namespace paddock::rest {

// Everything below /v1. A client that hangs up does not cancel its call.
class Server {
 public:
  Task<> serve(http::Exchange& exchange, Caller caller, Invoker invoke);

  // Answers the request as a call of `operation`.
  Task<> perform(http::Exchange& exchange, const Operation& operation, json::object arguments,
                 Caller caller, Invoker invoke);

 private:
  http::Response cancel(const std::string& name, const Caller& caller);

  std::multimap<std::string, std::pair<Caller, std::stop_source>> named_calls_;
};

}  // namespace paddock::rest
