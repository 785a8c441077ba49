#include "operations/activity.h"
#include "operations/catalog.h"
#include "operations/job_view.h"
#include "operations/masking.h"
#include "operations/recording.h"
#include "sandboxes/python.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

struct RunPython : InSandbox, Cell, Described {
  static constexpr OperationInfo info{.name = "sandbox_python",
                                      .summary =
                                          "Run Python as a notebook cell. Variables persist from "
                                          "call to call, and through sleep, fork and checkpoint. "
                                          "The last value is returned, and plots are shown to you. "
                                          "Magics, !commands and top-level await work.",
                                      .route = "POST /v1/sandboxes/{sandbox}/python",
                                      .effect = Effect::runs};

  struct Reply {
    std::string out;
    std::string err;
    std::string result;
    std::string error;
    std::int64_t duration_ms = 0;
    bool timed_out = false;
    bool truncated = false;
    std::string note;
    std::vector<Picture> images;
    std::string execution_id;

    static void describe(Fields<Reply>& fields) {
      fields.required("stdout", &Reply::out, "Also of subprocesses and C code.");
      fields.required("stderr", &Reply::err, "Likewise.");
      fields.optional("result", &Reply::result, "The last value, as text.");
      fields.optional("error", &Reply::error, "The traceback, if it raised.");
      fields.required("duration_ms", &Reply::duration_ms, "How long it ran.");
      fields.optional("timed_out", &Reply::timed_out, "It was interrupted at its time limit.");
      fields.optional("truncated", &Reply::truncated,
                      "Only the head and tail of a stream are given.");
      fields.optional(
          "note", &Reply::note,
          "That the kernel was restarted, a limit was hit, or a connection was blocked.");
      fields.optional("images", &Reply::images,
                      "Each with mime_type, and data in base64. Over MCP they are image blocks.");
      fields.optional("execution_id", &Reply::execution_id, "Its entry in the history.");
    }
  };

  static void describe(Fields<RunPython>& fields) {
    InSandbox::describe(fields);
    fields.required("code", &Cell::code, "The cell.");
    fields
        .optional("timeout_seconds", &Cell::timeout_seconds,
                  "Then it is interrupted, and its variables stay. Default 600.")
        .range(1, 3600);
    fields.optional("reset", &Cell::reset, "Begin with a new kernel, without the variables.");
    Described::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, RunPython args) {
    const auto place =
        co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox, call.stop, false);
    if (!place) co_return place.error();
    const Visit& visit = place->visit();
    if (call.watched) call.watched->runs(visit.sandbox()->link, args.id);
    auto cell = co_await run_cell(call.sandboxes, visit, args, call.stop);
    Execution execution{{.type = "python",
                         .code = args.code,
                         .timeout_seconds = unusual_limit(args.timeout_seconds),
                         .reset = args.reset}};
    Reply reply;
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
    reply.execution_id =
        co_await record_execution(call, visit.sandbox()->record, args, std::move(execution));
    if (!cell) co_return cell.error();
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> python_operations() { return {declare<RunPython>()}; }

}  // namespace paddock
