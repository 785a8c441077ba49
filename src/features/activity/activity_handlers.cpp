#include "features/activity/activity_handlers.h"

#include "api/activity.h"
#include "features/exec/job_output.h"

namespace paddock {
namespace {

constexpr std::string_view call_prefix = "call_";

// Zero if it is no call's id.
std::int64_t number_of(std::string_view id) {
  return id.starts_with(call_prefix) ? parse_integer(id.substr(call_prefix.size())).value_or(0) : 0;
}

class ActivityHandlers {
 public:
  ActivityHandlers(Sandboxes& sandboxes, Leases& leases, Accounts& accounts, Activity& activity,
                   Timeline& timeline)
      : sandboxes_(sandboxes),
        leases_(leases),
        accounts_(accounts),
        activity_(activity),
        timeline_(timeline) {}

  Task<Result<api::ListActivity::Reply>> run(Call& call, api::ListActivity args) const {
    const std::int64_t before = args.cursor.empty() ? INT64_MAX : number_of(args.cursor);
    if (before == 0)
      co_return Error{Code::invalid_argument, quote(args.cursor) + " is not a cursor",
                      "Pass next_cursor as it was given."};
    const std::int64_t revision = activity_.revision();
    Result<std::vector<TimelineRow>> stored;
    if (args.since == 0) {
      stored = co_await timeline_.list(
          call.caller,
          {.events = false, .query = args.query, .before = before, .limit = Activity::max_calls});
    }
    if (!stored) co_return stored.error();
    const auto latest = co_await activity_.since(
        call.caller, args.since,
        after(std::chrono::seconds(stored->empty() ? args.wait_seconds : 0)));
    CO_RETURN_IF_ERROR(accounts_.revocation(call.caller));

    api::ListActivity::Reply reply{.next_since = args.since == 0 ? revision : args.since};
    std::map<std::int64_t, const WatchedCall*> calls;
    for (const auto& one : *stored) calls[one.number] = &one;
    for (const auto& one : latest) {
      reply.next_since = std::max(reply.next_since, one->revision);
      if (one->number < before && mentions(*one, args.query)) calls[one->number] = one.get();
    }
    while (calls.size() > Activity::max_calls) calls.erase(calls.begin());
    if (args.since == 0 && calls.size() == Activity::max_calls)
      reply.next_cursor = call_view(*calls.begin()->second).id;
    for (const auto& entry : calls) reply.calls.push_back(call_view(*entry.second));
    co_return reply;
  }

  Task<Result<Empty>> run(Call& call, api::CancelCall args) const {
    const auto watched = activity_.find(call.caller, number_of(args.id));
    if (!watched || !watched->outcome.empty())
      co_return Error{Code::not_found, "no call " + quote(args.id) + " is running",
                      "It may have ended."};
    watched->stopped_by = call.caller.person;
    watched->stop.request_stop();
    co_return Empty{};
  }

  Task<Result<api::GetActivity::Reply>> run(Call& call, api::GetActivity args) const {
    auto found = activity_.find(call.caller, number_of(args.id));
    if (!found) {
      auto stored = co_await timeline_.find_call(call.caller, number_of(args.id));
      if (!stored) co_return stored.error();
      found = std::make_shared<WatchedCall>(std::move(*stored));
    }
    const WatchedCall& watched = *found;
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
  Timeline& timeline_;
};

}  // namespace

api::CallView call_view(const WatchedCall& call) {
  return {std::string(call_prefix) + std::to_string(call.number),
          call.operation,
          call.caller.person,
          call.sandbox,
          call.sandbox_id,
          call.gist,
          format_time(call.started_unix_ms),
          call.outcome.empty() ? unix_ms() - call.started_unix_ms : call.duration_ms,
          call.outcome};
}

void register_activity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Leases& leases,
                                Accounts& accounts, Activity& activity, Timeline& timeline) {
  dispatcher.add(api::ActivityOperations{},
                 ActivityHandlers(sandboxes, leases, accounts, activity, timeline));
}

}  // namespace paddock
