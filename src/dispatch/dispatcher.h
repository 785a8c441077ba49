#pragma once

#include "accounts/accounts.h"
#include "accounts/audit.h"
#include "api/catalog.h"
#include "dispatch/activity.h"
#include "dispatch/call_metrics.h"
#include "dispatch/masking.h"

namespace paddock {

// Every call passes here, from any front end: it is authorised, audited, masked and counted, and
// its handler is run.
class Dispatcher {
 public:
  Dispatcher(Accounts& accounts, Audit& audit, Activity& activity, CallMetrics& metrics)
      : accounts_(accounts), audit_(audit), activity_(activity), metrics_(metrics) {}

  // For each of the operations, `handlers` has a function `run(Call&, Request) const`.
  template <class Handlers, class... Requests>
  void add(OperationList<Requests...> /*list*/, Handlers handlers) {
    const auto kept = std::make_shared<const Handlers>(std::move(handlers));
    (add_handler(Requests::info.name,
                 [kept](Call& call, json::value arguments) {
                   return run_handler<Requests>(*kept, call, std::move(arguments));
                 }),
     ...);
  }

  void add_hooks(CallHooks& hooks) { hooks_.push_back(&hooks); }

  // An error if an operation of the catalogue has no handler.
  [[nodiscard]] Result<> check_complete() const;

  Task<Result<json::value>> invoke(Caller caller, const Operation& operation, json::value arguments,
                                   Observer observer) const;
  [[nodiscard]] Invoker invoker_for(Caller caller) const;

 private:
  // It reads and writes through the catalogue's field tables, so that no feature compiles them
  // again.
  template <class Request, class Handlers>
  static Task<Result<json::value>> run_handler(const Handlers& handlers, Call& call,
                                               json::value arguments) {
    static const Operation& operation = operation_named(Request::info.name);
    Request request{};
    CO_RETURN_IF_ERROR(read_request(operation, call, std::move(arguments), &request));
    const Result<typename Request::Reply> reply = co_await handlers.run(call, std::move(request));
    if (!reply) co_return reply.error();
    co_return write_reply(operation, &*reply);
  }

  static Result<> read_request(const Operation& operation, const Call& call, json::value arguments,
                               void* request);
  static json::value write_reply(const Operation& operation, const void* reply);
  void add_handler(std::string_view operation, Handler handler);
  Task<Result<json::value>> authorize_and_run(Call& call, const Operation& operation,
                                              json::value arguments) const;

  Accounts& accounts_;
  Audit& audit_;
  Activity& activity_;
  CallMetrics& metrics_;
  std::map<std::string_view, Handler> handlers_;
  std::vector<CallHooks*> hooks_;
};

}  // namespace paddock
