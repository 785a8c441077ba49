#include "features/checkouts/pushes.h"

#include <fcntl.h>

#include <algorithm>

#include "archive/packer.h"
#include "base/ids.h"
#include "diffs/apply.h"
#include "diffs/file_version.h"
#include "features/files/guest_files.h"
#include "features/snapshots/checkpoints.h"
#include "features/snapshots/diff.h"
#include "sandboxes/pipe.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr std::int64_t max_changed_bytes = 4 * gib;
constexpr auto pushed_label = "push";

struct PushState {
  std::shared_ptr<Semaphore> one_at_a_time = std::make_shared<Semaphore>();
};

struct Merged {
  std::vector<AppliedChange> changes;
  Strings deleted;
  std::set<std::string> untouched;
};

Result<Folder> folder_in(const std::string& top, const Names& names) {
  const auto root = open_file(top, O_DIRECTORY);
  return root ? open_confined(*root, names, Symlinks::refused, IfMissing::create) : root.error();
}

Result<> link_into(const Fd& from, const Fd& to, const std::string& path) {
  Names names = split(path, '/');
  const std::string name(names.back());
  names.pop_back();
  const auto source = open_confined(from, names, Symlinks::refused, IfMissing::fail);
  const auto target = open_confined(to, names, Symlinks::refused, IfMissing::create);
  if (!source || !target) return (source ? target : source).error();
  return ::linkat((*source)->get(), name.c_str(), (*target)->get(), name.c_str(), 0) == 0
             ? Result<>()
             : os_error("merge", quote(path));
}

// `staging` has before/ and after/ below both pushed/ and sandbox/. This gives merged/ the
// sandbox's version of every file that either side has changed, and merges there. Blocks.
Result<Merged> merge_in(const std::string& staging) {
  std::vector<Folder> folders;
  for (const Names& names : {Names{"pushed", "before"},
                             {"pushed", "after"},
                             {"sandbox", "before"},
                             {"sandbox", "after"},
                             {"merged"}}) {
    auto folder = folder_in(staging, names);
    if (!folder) return folder.error();
    folders.push_back(std::move(*folder));
  }
  const Fd& base = *folders[0];
  const Fd& pushed = *folders[1];
  const Fd& merged = *folders[4];
  std::set<std::string> paths;
  for (const Fd* tree : {&base, &pushed, folders[3].get()}) {
    auto files = files_in(*tree);
    if (!files) return files.error();
    paths.merge(*files);
  }

  const auto has = [](const Fd& tree, const std::string& path) {
    const Version file(tree, path);
    return file.is_file() || file.is_link();
  };
  std::map<std::string, ino_t> present;
  for (const auto& path : paths) {
    const bool is_edited = has(*folders[2], path) || has(*folders[3], path);
    const Fd& current = is_edited ? *folders[3] : base;
    if (!has(current, path)) continue;
    RETURN_IF_ERROR(link_into(current, merged, path));
    present[path] = Version(merged, path).info().st_ino;
  }

  auto changes = apply_changes(base, pushed, merged, pushed_label);
  if (!changes) return changes.error();
  Merged outcome{std::move(*changes)};
  for (const auto& [path, inode] : present) {
    if (!has(merged, path)) outcome.deleted.push_back(path);
    if (Version(merged, path).info().st_ino == inode) outcome.untouched.insert(path);
  }
  return outcome;
}

Task<Result<std::string>> next_packed(Workers& disk, Packer& packer) {
  co_return co_await disk.run([&] { return packer.next(); });
}

}  // namespace

struct Pushes::Push {
  const Workplace& place;
  Upload original;
  SnapshotId base;
  std::string staging;
  InstancePins pins;
  std::stop_token stop;
  SnapshotId next_base;

  [[nodiscard]] const SandboxPtr& sandbox() const { return place.handle().sandbox(); }
};

Pushes::Pushes(Sandboxes& sandboxes, std::string folder, std::int64_t disk_reserve)
    : sandboxes_(sandboxes), folder_(std::move(folder)), disk_reserve_(disk_reserve) {
  std::ignore = remove_tree(folder_);  // What a crash has left.
}

Task<Result<>> Pushes::make_next_base(Push& push, Source archive) {
  const SandboxRecord& record = push.sandbox()->record();
  const Strings mounts = mounts_below(record, push.original.path);
  wire::ReceiveTree request{.path = push.original.path,
                            .keeps_only = push.original.others,
                            .replaces_folders = true,
                            .left_out = mounts};
  if (request.keeps_only) {
    std::ranges::copy(mounts, std::back_inserter(*request.keeps_only));
  } else {
    request.left_out.emplace_back(wire::kept_paths_file);
  }
  // It has no profile, and so no network.
  SandboxRecord helper{.workspace = record.workspace,
                       .name = "sandbox",
                       .host = record.host,
                       .limits = record.limits};
  const auto instance = co_await push.pins.claim(helper.host_key());
  if (!instance) co_return instance.error();
  helper.id = helper.instance = push.next_base = *instance;
  const auto guest = co_await launch_copy(sandboxes_, helper, {.from = push.base});
  if (!guest) co_return guest.error();
  CO_RETURN_IF_ERROR(
      co_await wire::call((*guest)->open(), request,
                          {.deadline = never, .stop = push.stop, .body = std::move(archive)}));
  co_return co_await sandboxes_.hosts.of(helper).stop(
      {.instance = helper.instance, .memory = false});
}

Task<Result<>> Pushes::unpack(std::string folder, Source archive) {
  CO_RETURN_IF_ERROR(make_folder(folder, 0700));
  auto root = open_file(folder, O_DIRECTORY);
  if (!root) co_return root.error();
  Unpacker unpacker(std::move(*root), Unpacker::Kind::download);
  while (true) {
    const auto piece = co_await archive();
    if (!piece) co_return piece.error();
    if (piece->empty()) co_return unpacker.finish();
    if (unpacker.tally().bytes > max_changed_bytes || free_bytes(folder) < disk_reserve_) {
      co_return Error{Code::too_large,
                      "the changed files are over 4 GiB, or the gateway has no room to merge them",
                      "Name what is generated in a .gitignore, or copy large files by themselves."};
    }
    CO_RETURN_IF_ERROR(co_await disk_.run([&] { return unpacker.feed(*piece); }));
  }
}

Task<Result<>> Pushes::fetch_changes(Push& push, SnapshotId after, std::string name) {
  const DiffSpec spec{.before = push.base, .after = std::move(after), .path = push.original.path};
  return pipe_bytes(
      std::bind_front(&Host::export_changes, &sandboxes_.hosts.of(push.sandbox()->record()), spec),
      std::bind_front(&Pushes::unpack, this, push.staging + "/" + name));
}

// A `conflict` if the sandbox writes to one of the files meanwhile. Another try is then harmless.
Task<Result<std::vector<AppliedChange>>> Pushes::merge_into_sandbox(Push& push) {
  CO_RETURN_IF_ERROR(co_await disk_.run([&] {
    const auto cleared = remove_tree(push.staging + "/sandbox");
    return cleared ? remove_tree(push.staging + "/merged") : cleared;
  }));
  const auto seen = Clock::now();
  const auto now = co_await snapshot_now(sandboxes_, push.sandbox(), push.pins, push.stop);
  if (!now) co_return now.error();
  CO_RETURN_IF_ERROR(co_await fetch_changes(push, *now, "sandbox"));
  auto merged = co_await disk_.run([&] { return merge_in(push.staging); });
  if (!merged) co_return merged.error();

  // Files have a coarser clock.
  const auto age_ms = [&] { return milliseconds_since(seen) + 10; };
  for (const auto& path : merged->deleted) {
    const auto removed = co_await ask(
        push.place,
        wire::RemoveFile{.path = push.original.path + path, .unchanged_for_ms = age_ms()});
    if (!removed && removed.error().code != Code::not_found) co_return removed.error();
  }
  auto root = open_file(push.staging + "/merged", O_DIRECTORY);
  if (!root) co_return root.error();
  Packer packer(walk_tree(std::move(*root), [&](const TreeItem& item) {
    return merged->untouched.contains(item.path);
  }));
  CO_RETURN_IF_ERROR(co_await ask(
      push.place,
      wire::ReceiveTree{
          .path = push.original.path, .unchanged_for_ms = age_ms(), .replaces_folders = true},
      {.deadline = never,
       .stop = push.stop,
       .body = std::bind_front(&next_packed, std::ref(disk_), std::ref(packer))}));
  co_return std::move(merged->changes);
}

Task<Result<api::PutChanges::Reply>> Pushes::perform(Push& push, Source archive) {
  CO_RETURN_IF_ERROR(co_await make_next_base(push, std::move(archive)));
  CO_RETURN_IF_ERROR(co_await fetch_changes(push, push.next_base, "pushed"));
  auto changes = co_await merge_into_sandbox(push);
  for (int tries = 1; tries < 3 && !changes && changes.error().code == Code::conflict; ++tries) {
    co_await sleep_for(100ms);
    changes = co_await merge_into_sandbox(push);
  }
  if (!changes) co_return changes.error();

  if (std::ranges::all_of(*changes, &AppliedChange::is_taken)) {
    const auto lock = co_await SandboxLock::acquire(push.sandbox());
    if (!lock) co_return lock.error();
    const Upload next{push.original.path, push.original.source, push.next_base, UploadRole::merged};
    CO_RETURN_IF_ERROR(co_await record_upload(sandboxes_, *lock, lock->record(), next));
  }
  const auto conflicts = std::ranges::count(*changes, "conflict", &AppliedChange::change);
  co_return api::PutChanges::Reply{
      push.original.path, std::move(*changes), conflicts,
      push.original.others ? ""
                           : "Files that you have deleted stay in the sandbox, since it is not "
                             "known which of its files came with the upload."};
}

Task<Result<api::PutChanges::Reply>> Pushes::push(const Workplace& place, api::OnCheckout where,
                                                  Source archive, std::stop_token stop) {
  const SandboxPtr sandbox = place.handle().sandbox();
  const auto permit =
      co_await sandbox->feature_state<PushState>().one_at_a_time->acquire(after(10min), stop);
  if (!permit) co_return call_cancelled();
  const SandboxRecord& record = sandbox->record();
  const auto plan = plan_export(record, {.path = where.path, .source = where.source});
  if (!plan) co_return plan.error();
  const auto original = std::ranges::find_if(record.uploads, [&](const Upload& upload) {
    return upload.role == UploadRole::original && upload.source == where.source &&
           upload.path == plan->path;
  });
  if (original == record.uploads.end()) {
    co_return Error{
        Code::not_found, fmt::format("{} was not uploaded to {}", quote(where.source), record.name),
        record.uploads.empty()
            ? "Upload it first, or use `paddock cp`."
            : "Push from " + quote(record.uploads[0].source) + ", or upload this folder."};
  }
  CO_RETURN_IF_ERROR(expect_on_own_disk(record, plan->path));

  Push push{place,
            *original,
            plan->before,
            folder_ + "/" + random_text(16),
            InstancePins(sandboxes_.collector),
            std::move(stop)};
  push.pins.hold(push.base);
  auto reply = co_await perform(push, std::move(archive));
  co_await push.pins.release();
  std::ignore = co_await disk_.run([&] { return remove_tree(push.staging); });
  co_return reply;
}

}  // namespace paddock
