#include <fmt/core.h>

#include "base/utf8.h"
#include "operations/catalog.h"
#include "operations/masking.h"
#include "operations/result_limit.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::int64_t page_bytes = 64 * kib;
// The build of an image counts as a boot that no guest has.
constexpr std::int64_t build_cursors = wire::boot_numbers * wire::cursors_per_boot;

struct ReadLogs : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_logs",
      .summary =
          "Read what a sandbox's hooks and services have printed since it booted, and whether it "
          "has finished setting itself up.",
      .route = "GET /v1/sandboxes/{sandbox}/logs",
      .scope = Scope::read_only};
  std::int64_t since = 0;

  struct Reply {
    std::string output;
    std::int64_t next_since = 0;
    std::string workspace;
    std::string problem;
    bool more = false;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("output", &Reply::output, "Up to 64 KiB.");
      fields.required("next_since", &Reply::next_since,
                      "Pass it as since, to get only what is new.");
      fields.required("workspace", &Reply::workspace, "creating, starting, ready or failed.");
      fields.optional("problem", &Reply::problem, "If it failed: what went wrong.");
      fields.optional("more", &Reply::more, "More output is there already.");
      fields.optional("note", &Reply::note,
                      "That there is nothing to set up, or that output is no longer kept.");
    }
  };

  static void describe(Fields<ReadLogs>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("since", &ReadLogs::since,
                  "The last next_since. Default: from the start of this boot.")
        .range(0, INT64_MAX);
  }

  static Reply build_progress(const Sandbox& sandbox, std::int64_t since) {
    const std::string& log = sandbox.build_log;
    const wire::SetupState state = setup_state(sandbox);
    return {log.substr(std::clamp<std::int64_t>(since - build_cursors, 0, std::ssize(log))),
            build_cursors + std::ssize(log), state.phase, state.problem};
  }

  static Task<Result<Reply>> run(Call& call, ReadLogs args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record;
    if (record.status == Status::starting || record.status == Status::failed)
      co_return build_progress(**sandbox, args.since);
    if (!setup_plan(call.sandboxes.profiles, record)) {
      co_return Reply{.next_since = args.since,
                      .workspace = "ready",
                      .note = "It has no hooks and no services, so there is nothing to set up."};
    }

    const auto visit = co_await call.sandboxes.enter(*sandbox, call.stop);
    if (!visit) co_return visit.error();
    auto read = co_await visit->ask(wire::ReadSetup{args.since, page_bytes});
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
      return Reply{std::string(whole),
                   read->next - std::ssize(all) + std::ssize(whole),
                   read->state.phase,
                   read->state.problem,
                   more,
                   note};
    });
  }
};

}  // namespace

std::vector<Operation> log_operations() { return {declare<ReadLogs>()}; }

}  // namespace paddock
