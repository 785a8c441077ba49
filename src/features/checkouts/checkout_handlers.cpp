#include "features/checkouts/checkout_handlers.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "features/snapshots/diff.h"
#include "sandboxes/execution.h"

namespace paddock {
namespace {

// `git bundle` would leave out a branch whose commit the caller has, and refuse if that is all.
constexpr auto write_bundle = R"sh(set -e
format=$(git rev-parse --show-object-format)
refs=$(git for-each-ref --format='%(objectname) %(refname)' refs/heads
  git symbolic-ref -q HEAD >/dev/null || echo "$(git rev-parse HEAD) refs/heads/HEAD")
[ -n "$refs" ] || { echo 'it has no commit yet' >&2; exit 1; }
if [ "$format" = sha1 ]; then echo '# v2 git bundle'; else printf '# v3 git bundle\n@object-format=%s\n' "$format"; fi
printf '%s\n\n' "$refs"
{
  echo "$refs" | cut -d' ' -f1
  printf '%s\n' "$@" | git cat-file --batch-check='^%(objectname) %(objecttype)' | sed -n 's/ commit$//p'
} | git pack-objects -q --revs --thin --delta-base-offset --stdout)sh";

Task<> stdout_as_data(wire::EventSink sink, wire::Event event) {
  if (event.kind == "stdout") co_await sink({"data", std::move(event.bytes)});
}

class CheckoutHandlers {
 public:
  CheckoutHandlers(Sandboxes& sandboxes, Pushes& pushes) : sandboxes_(sandboxes), pushes_(pushes) {}

  Task<Result<api::PutChanges::Reply>> run(Call& call, api::PutChanges args) const {
    const auto place = co_await enter(call, args);
    if (!place) co_return place.error();
    co_return co_await pushes_.push(*place, args, call.body, call.stop);
  }

  Task<Result<api::TakeChanges::Reply>> run(Call& call, api::TakeChanges args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const auto lock = co_await SandboxLock::acquire(*sandbox, call.stop);
    if (!lock) co_return lock.error();
    const std::vector<Upload>& uploads = lock->record().uploads;
    const auto offered = std::ranges::find(uploads, args.offer, &Upload::offer);
    if (offered == uploads.end() || args.offer.empty())
      co_return Error{Code::not_found, "there is no offer " + quote(args.offer),
                      "Get the changes again."};

    Upload taken = *offered;
    api::TakeChanges::Reply reply;
    for (const Upload& earlier : uploads) {
      if (earlier.role == UploadRole::merged && earlier.path == taken.path &&
          earlier.source == taken.source)
        reply.earlier_conflicts = earlier.conflicts;
    }
    taken.role = UploadRole::merged;
    taken.conflicts = std::move(args.conflicts);
    CO_RETURN_IF_ERROR(co_await record_upload(sandboxes_, *lock, lock->record(), std::move(taken)));
    co_return reply;
  }

  Task<Result<Empty>> run(Call& call, api::GetCommits args) const {
    if (!std::ranges::all_of(args.known, &is_object_id))
      co_return Error{Code::invalid_argument, "known holds something that is not a commit's id",
                      "Give whole ids."};
    const auto place = co_await enter(call, args);
    if (!place) co_return place.error();
    const auto plan = plan_export(place->handle().sandbox()->record(),
                                  {.path = args.path, .source = args.source});
    if (!plan) co_return plan.error();
    const auto folder = co_await place->absolute(plan->before.empty() ? args.path : plan->path);
    if (!folder) co_return folder.error();

    wire::RunJob job{.id = new_id("job"),
                     .command = "git bundle",
                     .cwd = *folder,
                     .follow = true,
                     .max_bytes = 4 * kib,
                     .user = place->user(),
                     .argv = {"/bin/sh", "-c", write_bundle, "sh"}};
    job.argv.insert(job.argv.end(), args.known.begin(), args.known.end());
    job.environment = {{"GIT_CONFIG_COUNT", "1"},
                       {"GIT_CONFIG_KEY_0", "safe.directory"},
                       {"GIT_CONFIG_VALUE_0", "*"}};
    // Not through `execute`, which would use up a note that is meant for the next command.
    const auto report = co_await place->handle().ask(
        std::move(job), {.deadline = never,
                         .stop = call.stop,
                         .on_event = std::bind_front(&stdout_as_data, call.on_event)});
    if (!report) co_return report.error();
    if (report->state.exit_code == 0) co_return Empty{};
    co_return Error{Code::conflict,
                    fmt::format("cannot read the commits in {}: {}", quote(*folder),
                                one_line(trim(report->err.head.data), 500)),
                    "Give the path of a repository, in an image that has git."};
  }

 private:
  // Also makes the path absolute, if there is one.
  Task<Result<Workplace>> enter(Call& call, api::OnCheckout& where) const {
    auto place = co_await Workplace::enter(sandboxes_, call.caller, where.sandbox, call.stop);
    if (!place || where.path.empty()) co_return place;
    const auto path = co_await place->absolute(where.path);
    if (!path) co_return path.error();
    where.path = std::filesystem::path(*path).lexically_normal();
    co_return place;
  }

  Sandboxes& sandboxes_;
  Pushes& pushes_;
};

}  // namespace

void register_checkout_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Pushes& pushes) {
  dispatcher.add(api::CheckoutOperations{}, CheckoutHandlers(sandboxes, pushes));
}

}  // namespace paddock
