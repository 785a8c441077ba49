#include "dispatch/dispatcher.h"

#include "base/log.h"
#include "dispatch/auditing.h"

namespace paddock {
namespace {

Result<> expect_scope(const Caller& caller, const OperationInfo& operation) {
  if (caller.scope >= operation.scope) return {};
  return Error{Code::denied,
               fmt::format("{} needs the scope {}, and yours is {}", operation.name,
                           scope_name(operation.scope), scope_name(caller.scope)),
               "Ask an administrator."};
}

void log_call(const Caller& caller, const AuditEntry& entry, std::int64_t duration_ms) {
  log_fields("call", {{"operation", entry.action},
                      {"workspace", caller.workspace},
                      {"person", caller.person},
                      {"subject", entry.subject},
                      {"result", entry.result},
                      {"duration_ms", duration_ms}});
}

}  // namespace

void Dispatcher::add_handler(std::string_view operation, Handler handler) {
  handlers_[operation] = std::move(handler);
}

Result<> Dispatcher::check_complete() const {
  for (const Operation& operation : catalog()) {
    if (handlers_.contains(operation.info.name)) continue;
    return Error{Code::internal,
                 fmt::format("the operation {} has no handler", operation.info.name),
                 "Register its handlers in src/server/gateway.cpp."};
  }
  return {};
}

Result<> Dispatcher::read_request(const Operation& operation, const Call& call,
                                  json::value arguments, void* request) {
  RETURN_IF_ERROR(
      decode_fields(operation.parameters, request, arguments, {.refuse_unknown = true}));
  if (operation.info.shape != Shape::duplex || call.accept) return {};
  return Error{Code::invalid_argument, "this route takes a WebSocket",
               "Let a reverse proxy pass the Upgrade header on."};
}

json::value Dispatcher::write_reply(const Operation& operation, const void* reply) {
  std::string attachments;
  return encode_fields(operation.results, reply, attachments);
}

Task<Result<json::value>> Dispatcher::authorize_and_run(Call& call, const Operation& operation,
                                                        json::value arguments) const {
  CO_RETURN_IF_ERROR(expect_scope(call.caller, operation.info));
  const std::string_view sandbox = sandbox_named_in(operation.parameters, arguments);
  for (CallHooks* hooks : hooks_)
    CO_RETURN_IF_ERROR(hooks->before_call(call, operation.info, sandbox));
  try {
    co_return co_await run_masked(operation, handlers_.at(operation.info.name), call,
                                  std::move(arguments));
  } catch (const std::exception& exception) {
    log("{} failed: {}", operation.info.name, exception.what());
  }
  co_return Error{Code::internal, "the gateway met an internal error", "See the gateway's log."};
}

Task<Result<json::value>> Dispatcher::invoke(Caller caller, const Operation& operation,
                                             json::value arguments, Observer observer) const {
  const OperationInfo& info = operation.info;
  const auto revocation = accounts_.revocation(caller);
  if (!revocation) co_return revocation.error();
  const std::stop_source stop;
  const auto end = [&] { stop.request_stop(); };
  const std::stop_callback on_revocation(*revocation, end);
  const std::stop_callback on_stop(std::exchange(observer.stop, stop.get_token()), end);

  AuditEntry entry = audit_entry(operation, arguments);
  ReplyMask mask;
  Call call{std::move(observer), std::move(caller), mask};
  if (info.watched && (!call.quiet || info.effect != Effect::reads)) {
    call.watched = activity_.begin(call.caller, operation, arguments);
    call.watched->stop = stop;
  }
  Audit::Running running;
  if (info.audited) running = co_await audit_.begin(call.caller, entry);

  const auto start = Clock::now();
  auto outcome = co_await authorize_and_run(call, operation, std::move(arguments));
  if (!outcome && outcome.error().code == Code::cancelled && call.watched &&
      !call.watched->stopped_by.empty()) {
    outcome = Error{Code::cancelled, call.watched->stopped_by + " stopped this call",
                    "Ask them before you repeat it."};
  }
  if (!outcome) {
    for (CallHooks* hooks : hooks_) co_await hooks->after_failure(call, outcome.error());
  }

  add_outcome(entry, operation, outcome);
  metrics_.count(info.name, outcome ? "ok" : code_name(outcome.error().code), Clock::now() - start);
  if (call.watched) activity_.end(call.watched, operation, entry.result, outcome);
  const bool refused = !outcome && outcome.error().code == Code::denied;
  if (logs_json() && (info.audited || refused))
    log_call(call.caller, entry, milliseconds_since(start));
  if (info.audited) {
    co_await audit_.finish(running, call.caller, entry);
  } else if (refused) {
    co_await audit_.record(call.caller, entry);
  }
  co_return outcome;
}

Invoker Dispatcher::invoker_for(Caller caller) const {
  return std::bind_front(&Dispatcher::invoke, this, std::move(caller));
}

}  // namespace paddock
