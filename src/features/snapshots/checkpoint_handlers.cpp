#include "features/snapshots/checkpoint_handlers.h"

#include <filesystem>

#include "api/checkpoints.h"
#include "features/snapshots/checkpoints.h"

namespace paddock {
namespace {

api::CheckpointView checkpoint_view(const Checkpoint& checkpoint) {
  return {checkpoint.name, checkpoint.memory, format_time(checkpoint.created_unix_ms)};
}

Result<api::CheckpointView> checkpoint_reply(const Result<Checkpoint>& checkpoint) {
  if (!checkpoint) return checkpoint.error();
  return checkpoint_view(*checkpoint);
}

class CheckpointHandlers {
 public:
  explicit CheckpointHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::CheckpointView>> run(Call& call, api::CreateCheckpoint args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return checkpoint_reply(co_await create_checkpoint(sandboxes_, handle->sandbox(), args.name,
                                                          args.memory, call.stop));
  }

  Task<Result<api::ListCheckpoints::Reply>> run(Call& call, api::ListCheckpoints args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    api::ListCheckpoints::Reply reply;
    for (const auto& checkpoint : (*sandbox)->record().checkpoints)
      reply.checkpoints.push_back(checkpoint_view(checkpoint));
    co_return reply;
  }

  Task<Result<api::CheckpointView>> run(Call& call, api::RestoreCheckpoint args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return checkpoint_reply(co_await restore_checkpoint(sandboxes_, handle->sandbox(), args.name,
                                                           args.memory, call.stop));
  }

  Task<Result<api::CheckpointView>> run(Call& call, api::DeleteCheckpoint args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return checkpoint_reply(
        co_await delete_checkpoint(sandboxes_, handle->sandbox(), args.name, call.stop));
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_checkpoint_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::CheckpointOperations{}, CheckpointHandlers(sandboxes));
}

}  // namespace paddock
