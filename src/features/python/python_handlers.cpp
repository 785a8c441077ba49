#include "features/python/python_handlers.h"

#include "api/python.h"
#include "features/exec/job_output.h"
#include "features/history/recording.h"
#include "features/python/python.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

class PythonHandlers {
 public:
  PythonHandlers(Sandboxes& sandboxes, History& history)
      : sandboxes_(sandboxes), history_(history) {}

  Task<Result<api::RunPython::Reply>> run(Call& call, api::RunPython args) const {
    const auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    const SandboxHandle& handle = place->handle();
    const std::string id = new_id("cell");
    if (call.watched) call.watched->runs(handle.sandbox()->guest, id);
    auto cell = co_await run_cell(sandboxes_, handle, id, args, call.stop);
    Execution execution{{.type = "python",
                         .code = args.code,
                         .timeout_seconds = unusual_limit(args.timeout_seconds),
                         .reset = args.reset}};
    api::RunPython::Reply reply;
    if (cell) {
      call.mask.apply(cell->report);
      call.mask.apply(cell->result);
      call.mask.apply(cell->error);
      JobView view = whole_view(cell->report, wire::max_excerpt_bytes);
      reply = {std::move(view.out),    std::move(view.err),  std::move(cell->result),
               std::move(cell->error), view.duration_ms,     view.timed_out,
               view.truncated,         std::move(view.note), std::move(cell->images)};
    }
    execution.success = cell && reply.error.empty() && !reply.timed_out;
    execution.duration_ms = reply.duration_ms;
    execution.output = stacked({reply.out, reply.result});
    execution.error = cell ? stacked({reply.err, reply.error, reply.note}) : cell.error().cause;
    reply.execution_id = co_await record_execution(history_, call, handle.sandbox()->record(), args,
                                                   std::move(execution));
    if (!cell) co_return cell.error();
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
  History& history_;
};

}  // namespace

void register_python_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history) {
  dispatcher.add(api::PythonOperations{}, PythonHandlers(sandboxes, history));
}

}  // namespace paddock
