#pragma once

#include <fmt/core.h>

#include "operations/arguments.h"
#include "operations/operation.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// The arguments that operations on a file begin with.
struct OnFile : InSandbox {
  std::string path;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("path", &OnFile::path, "Absolute, or relative to /workspace.")
        .max_bytes(max_path_bytes);
  }
};

// Sends a file request, and makes `file.path` absolute on the way.
template <class Request>
Task<Result<typename Request::Reply>> ask(Call& call, OnFile& file, Request request,
                                          wire::CallOptions options = {}) {
  const auto path = sandbox_path(file.path);
  if (!path) co_return path.error();
  request.path = file.path = *path;
  const auto visit = co_await call.sandboxes.enter(call.caller, file.sandbox, call.stop);
  if (!visit) co_return visit.error();
  if (options.deadline != never) options.deadline = after(60s);  // From now that it is awake.
  auto reply = co_await visit->ask(std::move(request), std::move(options));
  if (!reply && reply.error().code == Code::exhausted) {
    reply.error().remedy = fmt::format("The sandbox's disk limit is {}. Delete files to make room.",
                                       format_size(visit->sandbox()->record.limits.disk_bytes));
  }
  co_return reply;
}

}  // namespace paddock
