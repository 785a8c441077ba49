#include "features/lifecycle/hibernation_handlers.h"

#include "api/hibernation.h"
#include "features/lifecycle/sandbox_view.h"

namespace paddock {
namespace {

class HibernationHandlers {
 public:
  explicit HibernationHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<SandboxView>> run(Call& call, api::Stop args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const SandboxPtr& sandbox = handle->sandbox();

    const auto memory = wants_memory(sandboxes_.capabilities_of(sandbox->record()), args.memory);
    if (!memory) co_return memory.error();
    const std::string of_hooks = co_await sandboxes_.registry.before_stop(sandbox, call.stop);
    if (call.stop.stop_requested()) co_return call_cancelled();
    const auto lock = co_await SandboxLock::acquire(sandbox, call.stop);
    if (!lock) co_return lock.error();
    const auto stopped = co_await sandboxes_.lifecycle.hibernate(
        *lock, Status::stopped, *memory ? Keep::memory : Keep::files);
    if (!stopped) co_return stopped.error().during("cannot stop " + sandbox->record().name);
    SandboxView view = sandbox_view(sandboxes_, *sandbox, call);
    if (!of_hooks.empty()) append_words(view.note, of_hooks);
    co_return view;
  }

  Task<Result<SandboxView>> run(Call& call, api::Sleep args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const SandboxPtr& sandbox = handle->sandbox();
    const auto lock = co_await SandboxLock::acquire(sandbox, call.stop);
    if (!lock) co_return lock.error();
    auto slept = expect_settled(*sandbox);
    if (sandbox->record().status == Status::running) {
      slept = co_await sandboxes_.lifecycle.hibernate(
          *lock, Status::sleeping,
          most_that_is_kept(sandboxes_.capabilities_of(sandbox->record())));
    }
    if (!slept) co_return slept.error().during(sandbox->record().name + " cannot sleep");
    co_return sandbox_view(sandboxes_, *sandbox, call);
  }

  Task<Result<SandboxView>> run(Call& call, api::Start args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const SandboxPtr& sandbox = handle->sandbox();
    const bool was_running = sandbox->record().status == Status::running;
    CO_RETURN_IF_ERROR(co_await sandboxes_.acquire_running(sandbox, call.stop, IfStopped::start));
    co_return was_running ? sandbox_view(sandboxes_, *sandbox, call)
                          : view_with_memory(sandboxes_, *sandbox, call);
  }

  Task<Result<api::HoldAwake::Reply>> run(Call& call, api::HoldAwake args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const SandboxPtr& sandbox = handle->sandbox();

    const auto lock = co_await SandboxLock::acquire(sandbox, call.stop);
    if (!lock) co_return lock.error();
    if (args.seconds > 0) {
      CO_RETURN_IF_ERROR(co_await sandboxes_.lifecycle.wake(*lock, IfStopped::refuse));
    }
    SandboxRecord record = sandbox->record();
    record.hold = {unix_ms() + (1000 * args.seconds), args.reason};
    CO_RETURN_IF_ERROR(co_await sandboxes_.registry.update(*lock, record));
    co_return api::HoldAwake::Reply{hold_view(record).value_or(HoldView{}), record.name,
                                    args.seconds > 0};
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_hibernation_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::HibernationOperations{}, HibernationHandlers(sandboxes));
}

}  // namespace paddock
