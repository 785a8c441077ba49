#include "sandboxes/diff.h"

#include <fmt/core.h>

#include "sandboxes/checkpoints.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

constexpr std::size_t max_uploads = 32;

// The host reads only what is at rest.
Task<Result<std::string>> snapshot_now(Sandboxes& sandboxes, SandboxPtr sandbox, Pins& pins,
                                       std::stop_token stop) {
  auto snapshot = co_await pins.claim(sandbox->record.host_key());
  if (!snapshot) co_return snapshot;
  const auto turn = co_await take_turn(sandbox, std::move(stop));
  if (!turn) co_return turn.error();
  if (auto made = co_await sandboxes.lifecycle.snapshot(sandbox, {.to = *snapshot, .urgent = true});
      !made)
    co_return made.error();
  co_return snapshot;
}

Task<Result<std::string>> baseline(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, Pins& pins, std::stop_token stop) {
  const auto checkpoint = find_checkpoint(sandbox->record, against);
  if (checkpoint || against.empty()) {
    co_return pins.hold(checkpoint ? checkpoint->snapshot : sandbox->record.origin);
  }
  const auto other = sandboxes.registry.find(caller, against);
  if (other && (*other)->record.host != sandbox->record.host)
    co_return Error{Code::conflict, "the two sandboxes are on different hosts",
                    "Download both, and compare them here."};
  if (other) co_return co_await snapshot_now(sandboxes, *other, pins, std::move(stop));
  co_return Error{
      Code::not_found,
      fmt::format("{} is neither a checkpoint of {} nor a sandbox", quote(against),
                  sandbox->record.name),
      sandbox->record.checkpoints.empty() ? other.error().remedy : checkpoint.error().remedy};
}

// Fills in both snapshots, unless `how` has its first.
Task<Result<DiffSpec>> take_sides(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                  std::string against, DiffSpec how, Pins& pins,
                                  std::stop_token stop) {
  const auto before = how.before.empty() ? co_await baseline(sandboxes, std::move(caller), sandbox,
                                                             std::move(against), pins, stop)
                                         : Result<std::string>(pins.hold(how.before));
  const auto after = before ? co_await snapshot_now(sandboxes, sandbox, pins, stop) : before;
  if (!after) co_return after.error();
  how.before = *before;
  how.after = *after;
  co_return how;
}

// With a slash at its end.
std::string one_spelling(std::string_view path) {
  Names names = split(path, '/');
  if (!names.empty() && names[0] == "work") names[0] = "workspace";
  return "/" + join(names, "/") + (names.empty() ? "" : "/");
}

Result<DiffSpec> plan_export(const SandboxRecord& record, const WantedChanges& wanted) {
  const auto& uploads = record.uploads;
  DiffSpec how{.path = one_spelling(wanted.path.empty() ? wire::workspace_path : wanted.path)};
  // The latest upload of the caller's folder or one around it, or else the latest that holds the
  // path.
  const Upload* chosen = nullptr;
  bool by_source = false;
  for (const Upload& upload : uploads) {
    const bool fits =
        (wanted.source + "/").starts_with(upload.source + "/") && !upload.source.empty();
    if ((!wanted.path.empty() && !how.path.starts_with(upload.path)) || (by_source && !fits))
      continue;
    chosen = &upload;
    by_source = fits;
  }
  if (chosen == nullptr) return how;
  if (wanted.path.empty() && !by_source && (uploads.size() > 1 || wanted.same_source)) {
    return Error{Code::invalid_argument,
                 fmt::format("{} came from {}, not from {}", record.name, quote(uploads[0].source),
                             quote(wanted.source)),
                 uploads.size() > 1 ? "Use that folder, or give the path in the sandbox."
                                    : "Go there, or name the folder to merge into."};
  }
  if (wanted.path.empty())
    how.path =
        one_spelling(chosen->path + (by_source ? wanted.source.substr(chosen->source.size()) : ""));
  if (wanted.against.empty()) how.before = chosen->snapshot;
  return how;
}

Task<Result<>> add_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload, bool as_origin) {
  const auto turn = co_await take_turn(sandbox, {});
  if (!turn) co_return turn.error();
  // The upload is there already, and without this its changes could not be read back.
  if (auto made =
          co_await sandboxes.lifecycle.snapshot(sandbox, {.to = upload.snapshot, .urgent = true});
      !made)
    co_return made.error();
  SandboxRecord record = sandbox->record;
  const auto before = machines_of(record);
  std::erase_if(record.uploads, [&](const Upload& old) {
    return old.path == upload.path && old.source == upload.source;
  });
  // The first is most likely the checkout.
  if (record.uploads.size() == max_uploads) record.uploads.erase(record.uploads.begin() + 1);
  if (as_origin) record.origin = upload.snapshot;
  record.uploads.push_back(std::move(upload));
  auto saved = co_await sandboxes.registry.update(std::move(record));
  co_await sandboxes.inventory.release(before);
  co_return saved;
}

}  // namespace

Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how, std::stop_token stop) {
  Pins pins(sandboxes.inventory);
  const auto sides = co_await take_sides(sandboxes, std::move(caller), sandbox, std::move(against),
                                         std::move(how), pins, std::move(stop));
  auto changes = sides ? co_await sandboxes.hosts.of(sandbox->record).diff(*sides)
                       : Result<Changes>(sides.error());
  co_await pins.release();
  co_return changes;
}

Task<Result<>> export_changes(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              WantedChanges wanted, wire::EventSink sink, std::stop_token stop) {
  const auto how = plan_export(sandbox->record, wanted);
  if (!how) co_return how.error();
  Pins pins(sandboxes.inventory);
  const auto sides =
      co_await take_sides(sandboxes, std::move(caller), sandbox, wanted.against, *how, pins, stop);
  auto sent = sides ? co_await sandboxes.hosts.of(sandbox->record)
                          .export_changes(*sides, std::move(sink), std::move(stop))
                    : Result<>(sides.error());
  co_await pins.release();
  co_return sent;
}

Task<Result<>> remember_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload,
                               bool as_origin) {
  const auto snapshot = co_await sandboxes.inventory.claim(sandbox->record.host_key());
  if (!snapshot) co_return snapshot.error();
  upload.snapshot = *snapshot;
  upload.path = one_spelling(upload.path);
  auto added = co_await add_upload(sandboxes, std::move(sandbox), std::move(upload), as_origin);
  co_await sandboxes.inventory.unpin(*snapshot);
  co_return added;
}

}  // namespace paddock
