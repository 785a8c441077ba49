#pragma once

// What the gateway asks of the guest's kernels.

#include "sandboxes/sandboxes.h"
#include "wire/kernel_protocol.h"

namespace paddock {

// In its one spelling. No name stands for Python.
std::string language_named(std::string_view name);

// It has no cell yet, and so only starts the context's kernel.
wire::RunCellIn kernel_request(const Profiles& profiles, const SandboxRecord& record,
                               const wire::Context& context);
// Adds what a kernel needs to know of its sandbox, which may be a copy of the one it began in.
Bytes line_for_kernel(const Sandboxes& sandboxes, const SandboxRecord& record, json::object fields);
Result<wire::RunCellIn> rich_cell_request(const Sandboxes& sandboxes, const SandboxRecord& record,
                                          const wire::Context& context, const std::string& code,
                                          const StringMap& variables);

// A stop interrupts the cell.
template <class Request>
Task<Result<wire::RunCell::Reply>> ask_kernel(const SandboxHandle& handle, Request request,
                                              std::stop_token stop, wire::EventSink on_event) {
  const wire::InterruptCell interrupt{request.id};
  // Other cells may be ahead of it.
  const Deadline deadline = after(Milliseconds(request.timeout_ms) + 1h);
  auto reply = co_await handle.ask(std::move(request),
                                   {.deadline = deadline,
                                    .stop = std::move(stop),
                                    .on_event = std::move(on_event),
                                    .max_reply_bytes = wire::max_cell_reply_bytes + mib});
  if (!reply && reply.error().code == Code::cancelled) std::ignore = co_await handle.ask(interrupt);
  co_return reply;
}

}  // namespace paddock
