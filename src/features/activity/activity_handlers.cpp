#include "features/activity/activity_handlers.h"

#include "api/activity.h"
#include "features/exec/job_output.h"

namespace paddock {
namespace {

api::CallView call_view(const WatchedCall& call) {
  return {call.id,
          call.operation,
          call.caller.person,
          call.sandbox,
          call.gist,
          format_time(call.started_unix_ms),
          call.outcome.empty() ? unix_ms() - call.started_unix_ms : call.duration_ms,
          call.outcome};
}

class ActivityHandlers {
 public:
  ActivityHandlers(Sandboxes& sandboxes, Leases& leases, Accounts& accounts, Activity& activity)
      : sandboxes_(sandboxes), leases_(leases), accounts_(accounts), activity_(activity) {}

  Task<Result<api::ListActivity::Reply>> run(Call& call, api::ListActivity args) const {
    const auto calls = co_await activity_.since(call.caller, args.since,
                                                after(std::chrono::seconds(args.wait_seconds)));
    CO_RETURN_IF_ERROR(accounts_.revocation(call.caller));
    api::ListActivity::Reply reply{.next_since = args.since};
    for (const auto& one : calls) {
      reply.calls.push_back(call_view(*one));
      reply.next_since = std::max(reply.next_since, one->revision);
    }
    co_return reply;
  }

  Task<Result<api::GetActivity::Reply>> run(Call& call, api::GetActivity args) const {
    const auto found = activity_.find(call.caller, args.id);
    if (!found) co_return found.error();
    const WatchedCall& watched = **found;
    api::GetActivity::Reply reply{call_view(watched), watched.arguments, watched.result,
                                  watched.images};
    const auto sandbox = sandboxes_.registry.find(watched.caller, watched.sandbox);
    if (const auto guest = watched.guest.lock(); guest && sandbox) {
      // As its result will be.
      call.mask.add(
          [secrets = leases_.given_to((*sandbox)->record(), watched.caller)] { return secrets; });
      const wire::ReadJob ends{.id = watched.job, .max_bytes = 16 * kib};
      if (auto report = co_await wire::call(guest->open(), ends, {.deadline = after(5s)})) {
        call.mask.apply(*report);
        const JobView view = whole_view(*report, ends.max_bytes);
        reply.result = {{"stdout", view.out}, {"stderr", view.err}};
      }
    }
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
  Leases& leases_;
  Accounts& accounts_;
  Activity& activity_;
};

}  // namespace

void register_activity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Leases& leases,
                                Accounts& accounts, Activity& activity) {
  dispatcher.add(api::ActivityOperations{},
                 ActivityHandlers(sandboxes, leases, accounts, activity));
}

}  // namespace paddock
