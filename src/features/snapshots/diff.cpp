#include "features/snapshots/diff.h"

#include <fmt/core.h>

#include <filesystem>

#include "features/snapshots/checkpoints.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

constexpr std::size_t max_uploads = 32;

Task<Result<std::string>> baseline(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, InstancePins& pins, std::stop_token stop) {
  const auto checkpoint = find_checkpoint(sandbox->record(), against);
  if (checkpoint || against.empty()) {
    co_return pins.hold(checkpoint ? checkpoint->snapshot : sandbox->record().origin);
  }
  const auto other = sandboxes.registry.find(caller, against);
  if (other && (*other)->record().host != sandbox->record().host)
    co_return Error{Code::conflict, "the two sandboxes are on different hosts",
                    "Download both, and compare them here."};
  if (other) co_return co_await snapshot_now(sandboxes, *other, pins, std::move(stop));
  co_return Error{
      Code::not_found,
      fmt::format("{} is neither a checkpoint of {} nor a sandbox", quote(against),
                  sandbox->record().name),
      sandbox->record().checkpoints.empty() ? other.error().remedy : checkpoint.error().remedy};
}

// Fills in both snapshots, unless `how` has its first.
Task<Result<DiffSpec>> take_sides(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                  std::string against, DiffSpec how, InstancePins& pins,
                                  std::stop_token stop) {
  if (how.before.empty()) {
    const auto before =
        co_await baseline(sandboxes, std::move(caller), sandbox, std::move(against), pins, stop);
    if (!before) co_return before.error();
    how.before = *before;
  } else {
    pins.hold(how.before);
  }
  const auto after = co_await snapshot_now(sandboxes, sandbox, pins, stop);
  if (!after) co_return after.error();
  how.after = *after;
  co_return how;
}

// With a slash at its end.
std::string one_spelling(std::string_view path) {
  Names names = split(path, '/');
  if (!names.empty() && names[0] == "work") names[0] = "workspace";
  return "/" + join(names, "/") + (names.empty() ? "" : "/");
}

bool holds_source(const Upload& upload, const std::string& source) {
  return !upload.source.empty() && (source + "/").starts_with(upload.source + "/");
}

std::string path_of_source(const Upload& upload, const std::string& source) {
  return one_spelling(upload.path + source.substr(upload.source.size()));
}

Result<DiffSpec> plan_by_originals(const SandboxRecord& record, const WantedChanges& wanted) {
  std::vector<Upload> uploads = record.uploads;
  std::erase_if(uploads, [](const Upload& upload) { return upload.role != UploadRole::original; });
  DiffSpec how{.path = one_spelling(wanted.path.empty() ? wire::workspace_path : wanted.path)};
  // The latest upload of the caller's folder or one around it, or else the latest that holds the
  // path.
  const Upload* chosen = nullptr;
  bool by_source = false;
  for (const Upload& upload : uploads) {
    const bool fits = holds_source(upload, wanted.source);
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
    how.path = by_source ? path_of_source(*chosen, wanted.source) : chosen->path;
  if (wanted.against.empty()) how.before = chosen->snapshot;
  return how;
}

Task<Result<>> add_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload, bool as_origin) {
  const auto lock = co_await SandboxLock::acquire(sandbox);
  if (!lock) co_return lock.error();
  // The upload is there already, and without this its changes could not be read back.
  CO_RETURN_IF_ERROR(
      co_await sandboxes.lifecycle.snapshot(*lock, {.to = upload.snapshot, .urgent = true}));
  SandboxRecord record = sandbox->record();
  if (as_origin) record.origin = upload.snapshot;
  co_return co_await record_upload(sandboxes, *lock, std::move(record), std::move(upload));
}

// Without it the caller's next merge only repeats this one, so a full disk is no failure.
Task<> note_offer(Sandboxes& sandboxes, SandboxPtr sandbox, Upload offer) {
  if (const auto lock = co_await SandboxLock::acquire(sandbox))
    std::ignore = co_await record_upload(sandboxes, *lock, lock->record(), std::move(offer));
}

}  // namespace

Result<> make_absolute(const Profiles& profiles, const SandboxRecord& record,
                       WantedChanges& wanted) {
  if (wanted.path.empty()) return {};
  const auto path = sandbox_path(wanted.path, work_context_of(profiles, record).workdir);
  if (!path) return path.error();
  wanted.path = std::filesystem::path(*path).lexically_normal();
  return {};
}

Result<DiffSpec> plan_export(const SandboxRecord& record, const WantedChanges& wanted) {
  auto how = plan_by_originals(record, wanted);
  if (!how || wanted.all || !wanted.against.empty()) return how;
  for (const Upload& upload : record.uploads) {
    if (upload.role != UploadRole::offered && holds_source(upload, wanted.source) &&
        path_of_source(upload, wanted.source) == how->path)
      how->before = upload.snapshot;
  }
  return how;
}

Strings mounts_below(const SandboxRecord& record, const std::string& folder) {
  const std::string prefix = one_spelling(folder);
  Strings paths;
  for (const Mount& mount : record.mounts) {
    if (mount.target.starts_with(prefix)) paths.push_back(mount.target.substr(prefix.size()));
  }
  return paths;
}

Result<> expect_on_own_disk(const SandboxRecord& record, const std::string& folder) {
  for (const Mount& mount : record.mounts) {
    if (!one_spelling(folder).starts_with(mount.target + "/")) continue;
    return Error{Code::conflict,
                 fmt::format("{} is a volume or a mounted folder, whose changes are not tracked",
                             mount.target),
                 "Mount it at another path, or copy files with `paddock cp`."};
  }
  return {};
}

// The host reads only what is at rest.
Task<Result<SnapshotId>> snapshot_now(Sandboxes& sandboxes, SandboxPtr sandbox, InstancePins& pins,
                                      std::stop_token stop) {
  auto snapshot = co_await pins.claim(sandbox->record().host_key());
  if (!snapshot) co_return snapshot;
  const auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  CO_RETURN_IF_ERROR(
      co_await sandboxes.lifecycle.snapshot(*lock, {.to = *snapshot, .urgent = true}));
  co_return snapshot;
}

Task<Result<>> record_upload(Sandboxes& sandboxes, const SandboxLock& lock, SandboxRecord record,
                             Upload upload) {
  const auto before = instances_of(lock.record());
  std::erase_if(record.uploads, [&](const Upload& old) {
    return old.path == upload.path && old.source == upload.source && old.role >= upload.role;
  });
  // The first is most likely the checkout.
  if (record.uploads.size() == max_uploads) record.uploads.erase(record.uploads.begin() + 1);
  record.uploads.push_back(std::move(upload));
  auto saved = co_await sandboxes.registry.update(lock, std::move(record));
  co_await sandboxes.collector.release(before);
  co_return saved;
}

Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how, std::stop_token stop) {
  InstancePins pins(sandboxes.collector);
  const auto sides = co_await take_sides(sandboxes, std::move(caller), sandbox, std::move(against),
                                         std::move(how), pins, std::move(stop));
  Result<Changes> changes = sides ? Result<Changes>() : sides.error();
  if (sides) changes = co_await sandboxes.hosts.of(sandbox->record()).diff(*sides);
  co_await pins.release();
  co_return changes;
}

Task<Result<>> export_changes(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              WantedChanges wanted, wire::EventSink sink, std::stop_token stop) {
  const auto how = plan_export(sandbox->record(), wanted);
  if (!how) co_return how.error();
  CO_RETURN_IF_ERROR(expect_on_own_disk(sandbox->record(), how->path));
  InstancePins pins(sandboxes.collector);
  const bool offers = !wanted.offer.empty() && !wanted.source.empty() && wanted.against.empty() &&
                      caller.scope > Scope::read_only;
  const auto sides =
      co_await take_sides(sandboxes, std::move(caller), sandbox, wanted.against, *how, pins, stop);
  Result<> sent = sides ? Result<>() : sides.error();
  Host& host = sandboxes.hosts.of(sandbox->record());
  if (sides) sent = co_await host.export_changes(*sides, std::move(sink), std::move(stop));
  if (sent && offers) {
    const Upload offer{sides->path, wanted.source, sides->after, UploadRole::offered, wanted.offer};
    co_await note_offer(sandboxes, sandbox, offer);
  }
  co_await pins.release();
  co_return sent;
}

Task<Result<>> remember_upload(Sandboxes& sandboxes, SandboxPtr sandbox, Upload upload,
                               bool as_origin) {
  const auto snapshot = co_await sandboxes.collector.claim(sandbox->record().host_key());
  if (!snapshot) co_return snapshot.error();
  upload.snapshot = *snapshot;
  upload.path = one_spelling(upload.path);
  auto added = co_await add_upload(sandboxes, std::move(sandbox), std::move(upload), as_origin);
  co_await sandboxes.collector.unpin(*snapshot);
  co_return added;
}

}  // namespace paddock
