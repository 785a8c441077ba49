#include "api/timeline.h"
#include "features/activity/activity_handlers.h"

namespace paddock {
namespace {

class TimelineHandlers {
 public:
  TimelineHandlers(const Registry& registry, Timeline& timeline, Sampler& sampler)
      : registry_(registry), timeline_(timeline), sampler_(sampler) {}

  Task<Result<api::GetTimeline::Reply>> run(Call& call, api::GetTimeline args) const {
    const auto known = co_await identify(call.caller, args.sandbox);
    if (!known) co_return known.error();
    const auto rows = co_await timeline_.list(call.caller, {.sandbox_id = known->id,
                                                            .calls = !args.events_only,
                                                            .before = args.cursor,
                                                            .limit = args.limit});
    if (!rows) co_return rows.error();
    api::GetTimeline::Reply reply{known->name};
    for (const TimelineRow& row : *rows) {
      const std::string at = format_exact_time(row.started_unix_ms);
      reply.entries.push_back(row.is_call ? api::TimelineEntry{.at = at, .call = call_view(row)}
                                          : api::TimelineEntry{at, row.operation, row.gist});
    }
    if (std::ssize(*rows) == args.limit) reply.next_cursor = std::to_string(rows->back().number);
    co_return reply;
  }

  Task<Result<api::GetSamples::Reply>> run(Call& call, api::GetSamples args) const {
    const auto known = co_await identify(call.caller, args.sandbox);
    if (!known) co_return known.error();
    co_return co_await sampler_.read(known->id, args.seconds);
  }

 private:
  struct Known {
    std::string id;
    std::string name;
  };

  // Whoever could use a sandbox when it was deleted may look back on it.
  Task<Result<Known>> identify(Caller caller, std::string reference) const {
    const auto live = registry_.find(caller, reference);
    if (live) co_return Known{(*live)->record().id, (*live)->record().name};
    if (!is_id(reference, "sbx")) co_return live.error();
    const auto last =
        co_await timeline_.list(caller, {.sandbox_id = reference, .calls = false, .limit = 1});
    if (!last) co_return last.error();
    if (last->empty() || last->front().operation != name_of(EventType::deleted))
      co_return live.error();
    co_return Known{reference, last->front().sandbox};
  }

  const Registry& registry_;
  Timeline& timeline_;
  Sampler& sampler_;
};

}  // namespace

void register_timeline_handlers(Dispatcher& dispatcher, const Registry& registry,
                                Timeline& timeline, Sampler& sampler) {
  dispatcher.add(api::TimelineOperations{}, TimelineHandlers(registry, timeline, sampler));
}

}  // namespace paddock
