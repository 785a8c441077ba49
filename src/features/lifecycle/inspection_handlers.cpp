#include "features/lifecycle/inspection_handlers.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "api/inspection.h"
#include "base/utf8.h"
#include "dispatch/result_limit.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::int64_t page_bytes = 64 * kib;

// The build of an image counts as a boot that no guest has.
constexpr std::int64_t build_cursors = wire::boot_numbers * wire::cursors_per_boot;

api::ReadLogs::Reply build_progress(const Sandbox& sandbox, std::int64_t since) {
  const std::string& log = sandbox.build_log;
  const wire::SetupState state = setup_state(sandbox);
  return {log.substr(std::clamp<std::int64_t>(since - build_cursors, 0, std::ssize(log))),
          build_cursors + std::ssize(log), std::string(name_of(state.phase)), state.problem};
}

class InspectionHandlers {
 public:
  explicit InspectionHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::ReadLogs::Reply>> run(Call& call, api::ReadLogs args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record();
    if (record.status == Status::starting || record.status == Status::failed)
      co_return build_progress(**sandbox, args.since);
    if (!setup_plan(sandboxes_.profiles, record)) {
      co_return api::ReadLogs::Reply{
          .next_since = args.since,
          .workspace = "ready",
          .note = "It has no hooks and no services, so there is nothing to set up."};
    }

    const auto handle = co_await sandboxes_.acquire_running(*sandbox, call.stop);
    if (!handle) co_return handle.error();
    auto read = co_await handle->ask(wire::ReadSetup{args.since, page_bytes});
    if (!read) co_return read.error();
    std::string& all = read->output.data;
    call.mask.apply(all);
    call.mask.apply(read->state.problem);
    const auto note =
        read->skipped > 0
            ? fmt::format("The {} bytes before this are no longer kept.", read->skipped)
            : "";
    co_return fitting_reply(call, std::ssize(all), [&](std::int64_t count) {
      const auto bytes = std::string_view(all).substr(0, count);
      const bool more = read->more || count < std::ssize(all);
      // The rest of a character is waited for, unless a gap follows it.
      const auto whole = bytes.size() < 4 && more ? bytes : without_partial_end(bytes);
      return api::ReadLogs::Reply{std::string(whole),
                                  read->next - std::ssize(all) + std::ssize(whole),
                                  std::string(name_of(read->state.phase)),
                                  read->state.problem,
                                  more,
                                  note};
    });
  }

  Task<Result<api::GetStatistics::Reply>> run(Call& call, api::GetStatistics args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record();
    const auto statistics = co_await sandboxes_.statistics(*sandbox);
    if (!statistics) co_return statistics.error();
    co_return api::GetStatistics::Reply{*statistics, record.name, record.status, record.limits,
                                        statistics->running ? statistics->shared_bytes : 0};
  }

  Task<Result<api::ListDials::Reply>> run(Call& call, api::ListDials args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    co_return api::ListDials::Reply{(*sandbox)->destinations};
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_inspection_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::InspectionOperations{}, InspectionHandlers(sandboxes));
}

}  // namespace paddock
