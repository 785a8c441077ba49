#include "features/checkouts/patch_handlers.h"

#include "api/checkouts.h"
#include "diffs/change_reader.h"
#include "diffs/patch.h"
#include "features/snapshots/diff.h"
#include "sandboxes/pipe.h"

namespace paddock {
namespace {

constexpr std::int64_t max_patched_bytes = 256 * mib;

Task<Result<>> read_changes(ChangeReader& reader, Source archive) {
  while (true) {
    const auto piece = co_await archive();
    if (!piece) co_return piece.error();
    if (piece->empty()) co_return Result<>();
    CO_RETURN_IF_ERROR(reader.feed(*piece));
  }
}

// What makes the old versions out of nothing. A new file is there too, unless an old one is in its
// way, so that git looks for a file of that name in the caller's folder.
void turn_into_base(std::vector<Change>& changes) {
  std::set<std::string> old_files;
  for (const Change& change : changes) {
    if (change.before) old_files.insert(change.path.data);
  }
  std::erase_if(changes, [&](const Change& change) {
    const std::string& path = change.path.data;
    const auto below = old_files.lower_bound(path + "/");
    // Git would merge a file into a link, and lose it. Without this entry it refuses.
    if (!change.before && change.after && change.after->mode == "120000") return true;
    bool collides = below != old_files.end() && below->starts_with(path + "/");
    for (auto slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
      collides = collides || old_files.contains(path.substr(0, slash));
    return collides;
  });
  for (Change& change : changes)
    change.after =
        std::exchange(change.before, std::nullopt).value_or(FileVersion{"100644", Bytes{}});
}

// Blocks.
Result<std::string> whole_patch(ChangeReader& reader, bool base) {
  auto changes = reader.finish();
  if (!changes) return changes.error();
  if (base) turn_into_base(*changes);
  std::string patch;
  for (Change& change : *changes) {
    const auto part = complete_git_patch(std::exchange(change, {}));
    if (!part) return part;
    patch += *part;
  }
  return patch;
}

class PatchHandlers {
 public:
  PatchHandlers(Sandboxes& sandboxes, Workers& patch_workers)
      : sandboxes_(sandboxes), patch_workers_(patch_workers) {}

  // The patch is made before any of it is sent, so that a failure can be explained.
  Task<Result<Empty>> run(Call& call, api::GetPatch args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    CO_RETURN_IF_ERROR(make_absolute(sandboxes_.profiles, handle->sandbox()->record(), args));
    const auto permit = co_await turns_->try_emplace(call.caller.workspace, 2)
                            .first->second.acquire(after(5min), call.stop);
    if (!permit)
      co_return Error{Code::exhausted, "the workspace has two patches under way", "Try again."};

    ChangeReader reader(max_patched_bytes);
    CO_RETURN_IF_ERROR(
        co_await pipe_bytes(std::bind_front(&export_changes, std::ref(sandboxes_), call.caller,
                                            handle->sandbox(), WantedChanges(args)),
                            std::bind_front(&read_changes, std::ref(reader))));
    const auto patch = co_await patch_workers_.run([&] { return whole_patch(reader, args.base); });
    if (!patch) co_return patch.error();
    co_await call.on_event({"size", {std::to_string(patch->size())}});
    for (std::size_t sent = 0; sent < patch->size() && !call.stop.stop_requested(); sent += mib)
      co_await call.on_event({"data", {patch->substr(sent, mib)}});
    co_return Empty{};
  }

 private:
  Sandboxes& sandboxes_;
  Workers& patch_workers_;
  // By workspace. They bound the memory that patches take.
  std::shared_ptr<std::map<std::string, Semaphore>> turns_ =
      std::make_shared<std::map<std::string, Semaphore>>();
};

}  // namespace

void register_patch_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Workers& patch_workers) {
  dispatcher.add(api::PatchOperations{}, PatchHandlers(sandboxes, patch_workers));
}

}  // namespace paddock
