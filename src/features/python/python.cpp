#include "features/python/python.h"

#include <fmt/core.h>

#include <algorithm>

#include "features/python/kernel_requests.h"
#include "sandboxes/execution.h"
#include "wire/kernel_protocol.h"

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

wire::RunCell cell_request(const Sandboxes& sandboxes, const SandboxRecord& record,
                           json::object line) {
  wire::RunCellIn request = kernel_request(sandboxes.profiles, record, {"python", "python"});
  request.request = line_for_kernel(sandboxes, record, std::move(line));
  return request;
}

}  // namespace

Task<Result<>> prepare_kernel(Sandboxes& sandboxes, const SandboxHandle& handle,
                              Preparation preparation) {
  auto request = cell_request(sandboxes, handle.sandbox()->record(),
                              {{"prepare", preparation == Preparation::pandas ? "pandas" : ""}});
  request.timeout_ms = Milliseconds(5min).count();
  CO_RETURN_IF_ERROR(co_await handle.ask(std::move(request), {.deadline = after(10min)}));
  co_return Result<>();
}

Task<Result<CellOutcome>> run_cell(Sandboxes& sandboxes, const SandboxHandle& handle,
                                   std::string id, Cell cell, std::stop_token stop) {
  auto request = cell_request(sandboxes, handle.sandbox()->record(), {{"code", cell.code}});
  request.id = std::move(id);
  request.timeout_ms = 1000 * cell.timeout_seconds;
  request.reset = cell.reset;

  const auto reply = co_await ask_kernel(handle, std::move(request), std::move(stop), {});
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
