#include "features/python/python.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"
#include "wire/python_protocol.h"

namespace paddock {
namespace {

// Our own line has a few dozen. Parsed, a line of nothing else would take many times its size.
constexpr std::ptrdiff_t max_json_commas = 600'000;

Result<CellOutcome> read_reply(const wire::RunCell::Reply& reply) {
  const std::string& line = reply.reply.data;
  const wire::JobState& state = reply.report.state;
  if (line.empty())
    return CellOutcome{.error = state.timed_out ? "TimeoutError" : "The Python kernel crashed."};
  auto outcome = std::ranges::count(line, ',') < max_json_commas ? decode_text<CellOutcome>(line)
                                                                 : Result<CellOutcome>(Error{});
  if (outcome) return outcome;
  return Error{Code::unavailable, "the Python kernel gave a malformed answer",
               "Set reset to start a new one."};
}

wire::RunCell cell_request(const Sandboxes& sandboxes, const SandboxRecord& record, std::string id,
                           json::object line) {
  wire::RunCell request{
      std::move(id),
      {.id = new_id("job"),
       .command = fmt::format(R"(exec python3 -u -c "${}")", wire::kernel_variable),
       .cwd = wire::workspace_path}};
  const WorkContext context = work_context_of(sandboxes.profiles, record);
  apply_work_context(context, request.kernel);
  line["sandbox_id"] = record.id;
  line["sandbox_name"] = record.name;
  line["context"] = json::array{context.user, context.workdir, context.wrapper};
  request.request.data = to_text(line) + "\n";
  return request;
}

}  // namespace

Task<Result<>> prepare_kernel(Sandboxes& sandboxes, const SandboxHandle& handle) {
  auto request =
      cell_request(sandboxes, handle.sandbox()->record(), new_id("cell"), {{"prepare", true}});
  request.timeout_ms = Milliseconds(5min).count();
  CO_RETURN_IF_ERROR(co_await handle.ask(std::move(request), {.deadline = after(10min)}));
  co_return Result<>();
}

Task<Result<CellOutcome>> run_cell(Sandboxes& sandboxes, const SandboxHandle& handle,
                                   std::string id, Cell cell, std::stop_token stop) {
  auto request = cell_request(sandboxes, handle.sandbox()->record(), id, {{"code", cell.code}});
  request.timeout_ms = 1000 * cell.timeout_seconds;
  request.reset = cell.reset;

  // Other cells may be ahead of it.
  const auto reply = co_await handle.ask(
      std::move(request), {.deadline = after(std::chrono::seconds(cell.timeout_seconds) + 1h),
                           .stop = std::move(stop),
                           .max_reply_bytes = wire::max_cell_reply_bytes + mib});
  if (!reply && reply.error().code == Code::cancelled)
    std::ignore = co_await handle.ask(wire::InterruptCell{id});
  if (!reply) co_return reply.error();
  auto outcome = read_reply(*reply);
  if (!outcome) co_return outcome;
  outcome->report = co_await annotate(sandboxes, handle.sandbox(), reply->report);

  auto& notes = outcome->report.state.notes;
  if (reply->report.state.timed_out && !reply->reply.data.empty()) {
    notes.push_back(fmt::format("It was interrupted at its limit of {} s. Variables are kept.",
                                cell.timeout_seconds));
  }
  if (outcome->left_out > 0)
    notes.push_back(fmt::format(
        "{} pictures were left out: a cell shows ten, of up to 3.75 MB each.", outcome->left_out));
  co_return outcome;
}

}  // namespace paddock
