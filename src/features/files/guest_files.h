#pragma once

#include <fmt/core.h>

#include "api/arguments.h"
#include "api/operation.h"
#include "dispatch/call.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/workplace.h"

namespace paddock {

// Also makes `file.path` absolute.
inline Task<Result<Workplace>> enter_at(Sandboxes& sandboxes, Call& call, api::OnFile& file) {
  auto place = co_await Workplace::enter(
      sandboxes, call.caller, file.sandbox, call.stop,
      file.host || !file.owner.empty() ? ActAs::root : ActAs::profile_user);
  if (!place) co_return place;
  if (!file.owner.empty()) CO_RETURN_IF_ERROR(co_await place->use_home_of(file.owner));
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
  auto reply = co_await place.handle().ask(std::move(request), std::move(options));
  if (!reply && reply.error().code == Code::exhausted) {
    reply.error().remedy =
        fmt::format("The sandbox's disk limit is {}. Delete files to make room.",
                    format_size(place.handle().sandbox()->record().limits.disk_bytes));
  }
  if (!reply && reply.error().cause.ends_with("Permission denied") && !place.user().empty())
    reply.error().remedy = "This acted as " + place.user() + ". With host, a call acts as root.";
  co_return reply;
}

// Both in one step.
template <class Request>
Task<Result<typename Request::Reply>> ask(Sandboxes& sandboxes, Call& call, api::OnFile& file,
                                          Request request, wire::CallOptions options = {}) {
  const auto place = co_await enter_at(sandboxes, call, file);
  if (!place) co_return place.error();
  request.path = file.path;
  co_return co_await ask(*place, std::move(request), std::move(options));
}

}  // namespace paddock
