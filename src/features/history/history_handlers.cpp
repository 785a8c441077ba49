#include "features/history/history_handlers.h"

#include "api/history.h"

namespace paddock {
namespace {

class HistoryHandlers {
 public:
  HistoryHandlers(Sandboxes& sandboxes, History& history)
      : sandboxes_(sandboxes), history_(history) {}

  Task<Result<api::ListExecutions::Reply>> run(Call& call, api::ListExecutions args) const {
    if (const auto live = sandboxes_.registry.find(call.caller, args.sandbox);
        !live && !args.sandbox.empty()) {
      const auto any = co_await history_.list(call.caller, {.sandbox = args.sandbox, .limit = 1});
      if (any && any->total == 0) co_return live.error();
    }
    args.sandbox = history_key(call, args.sandbox);
    auto page = co_await history_.list(call.caller, args);
    if (!page) co_return page.error();
    co_return api::ListExecutions::Reply{std::move(*page)};
  }

  Task<Result<Execution>> run(Call& call, api::LastExecution args) const {
    const auto page = co_await history_.list(
        call.caller, {.sandbox = history_key(call, args.sandbox), .type = args.type, .limit = 1});
    if (!page) co_return page.error();
    if (page->executions.empty())
      co_return Error{Code::not_found, "there is no such execution yet", "Run something first."};
    co_return co_await history_.find(call.caller, page->executions[0].id);
  }

  Task<Result<Execution>> run(Call& call, const api::GetExecution& args) const {
    return find_execution(call, args);
  }

  Task<Result<Execution>> run(Call& call, api::AnnotateExecution args) const {
    CO_RETURN_IF_ERROR(co_await find_execution(call, args));
    co_return co_await history_.annotate(call.caller, args.id, args);
  }

 private:
  // A name means the sandbox that has it now, or else all that ever had it.
  std::string history_key(const Call& call, const std::string& reference) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, reference);
    return sandbox ? (*sandbox)->record().id : reference;
  }

  Task<Result<Execution>> find_execution(Call& call, api::OnExecution args) const {
    auto execution = co_await history_.find(call.caller, args.id);
    if (!execution || args.sandbox.empty() || args.sandbox == execution->sandbox ||
        args.sandbox == execution->sandbox_id)
      co_return execution;
    co_return Error{Code::not_found, args.id + " did not run in " + quote(args.sandbox),
                    "It ran in " + execution->sandbox_id + "."};
  }

  Sandboxes& sandboxes_;
  History& history_;
};

}  // namespace

void register_history_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history) {
  dispatcher.add(api::HistoryOperations{}, HistoryHandlers(sandboxes, history));
}

}  // namespace paddock
