#pragma once

#include <fmt/core.h>

#include "operations/arguments.h"
#include "operations/operation.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/workplace.h"

namespace paddock {

// The arguments that operations on a file begin with.
struct OnFile : InSandbox {
  std::string path;
  bool host = false;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("path", &OnFile::path, "Absolute, or relative to where commands run.")
        .max_bytes(max_path_bytes);
    describe_host(fields);
  }

  template <class Arguments>
  static void describe_host(Fields<Arguments>& fields) {
    fields.optional("host", &OnFile::host,
                    "Act as root in /workspace, and not as the profile's user in its workdir.");
  }
};

// Also makes `file.path` absolute.
inline Task<Result<Workplace>> enter_at(Call& call, OnFile& file) {
  auto place =
      co_await Workplace::enter(call.sandboxes, call.caller, file.sandbox, call.stop, file.host);
  if (!place) co_return place;
  const auto path = co_await place->absolute(file.path);
  if (!path) co_return path.error();
  file.path = *path;
  co_return place;
}

// Sends a file request as the user of that place.
template <class Request>
Task<Result<typename Request::Reply>> ask(const Workplace& place, Request request,
                                          wire::CallOptions options = {}) {
  request.user = place.user();
  if (options.deadline != never) options.deadline = after(60s);  // From now that it is awake.
  auto reply = co_await place.visit().ask(std::move(request), std::move(options));
  if (!reply && reply.error().code == Code::exhausted) {
    reply.error().remedy =
        fmt::format("The sandbox's disk limit is {}. Delete files to make room.",
                    format_size(place.visit().sandbox()->record.limits.disk_bytes));
  }
  if (!reply && reply.error().cause.ends_with("Permission denied") && !place.user().empty())
    reply.error().remedy = "This acted as " + place.user() + ". With host, a call acts as root.";
  co_return reply;
}

// Both in one step.
template <class Request>
Task<Result<typename Request::Reply>> ask(Call& call, OnFile& file, Request request,
                                          wire::CallOptions options = {}) {
  const auto place = co_await enter_at(call, file);
  if (!place) co_return place.error();
  request.path = file.path;
  co_return co_await ask(*place, std::move(request), std::move(options));
}

}  // namespace paddock
