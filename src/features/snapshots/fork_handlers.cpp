#include "features/snapshots/fork_handlers.h"

#include "api/forks.h"
#include "features/lifecycle/sandbox_view.h"
#include "features/snapshots/forks.h"

namespace paddock {
namespace {

class ForkHandlers {
 public:
  ForkHandlers(Sandboxes& sandboxes, IdempotencyKeys& idempotency_keys)
      : sandboxes_(sandboxes), idempotency_keys_(idempotency_keys) {}

  Task<Result<api::Fork::Reply>> run(Call& call, api::Fork args) const {
    const auto forks = co_await idempotency_keys_.once(
        call.caller, args.idempotency_key, to_text(encode(args)),
        std::bind_front(&ForkHandlers::make, this, std::ref(call), args));
    if (!forks) co_return forks.error();

    api::Fork::Reply reply;
    for (const auto& fork : *forks)
      reply.forks.push_back(view_with_memory(sandboxes_, *fork, call));
    static_cast<SandboxView&>(reply) = reply.forks.front();
    add_commands(reply);
    co_return reply;
  }

 private:
  Task<IdempotencyKeys::Made> make(Call& call, api::Fork args,
                                   std::optional<IdempotencyKey> key) const {
    const auto parent = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!parent) co_return parent.error();
    co_return co_await fork_sandbox(sandboxes_, call.caller, parent->sandbox(),
                                    {args, std::move(key)}, call.stop);
  }

  Sandboxes& sandboxes_;
  IdempotencyKeys& idempotency_keys_;
};

}  // namespace

void register_fork_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                            IdempotencyKeys& idempotency_keys) {
  dispatcher.add(api::ForkOperations{}, ForkHandlers(sandboxes, idempotency_keys));
}

}  // namespace paddock
