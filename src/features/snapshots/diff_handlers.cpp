#include "features/snapshots/diff_handlers.h"

#include <filesystem>

#include "api/diff.h"
#include "api/secrets.h"
#include "diffs/patch.h"
#include "dispatch/result_limit.h"
#include "features/snapshots/diff.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

constexpr std::size_t max_patch_bytes = 256 * kib;

// In a patch, a mark stands before each line of a secret that has several.
Strings lines_of_secrets(const Changes& found, const Strings& secrets) {
  const auto holds = [](const std::optional<FileVersion>& file, const std::string& secret) {
    return file && file->content && file->content->data.find(secret) != std::string::npos;
  };
  Strings lines;
  for (const auto& secret : secrets) {
    const auto has_it = [&](const Change& one) {
      return holds(one.before, secret) || holds(one.after, secret);
    };
    if (std::ranges::none_of(found.changes, has_it)) continue;
    for (const auto line : split(secret, '\n')) {
      if (trim(line).size() >= min_secret_bytes) lines.emplace_back(trim(line));
    }
  }
  return lines;
}

// `room` is for all of the reply, as JSON.
Result<api::Diff::Reply> diff_reply(const Changes& found, bool with_patch, std::size_t room) {
  api::Diff::Reply reply{.truncated = found.truncated};
  const auto take_room = [&](const json::value& value) {
    const std::size_t size = to_text(value).size() + 1;
    const bool fits = size <= room;
    if (fits) room -= size;
    reply.truncated = reply.truncated || !fits;
    return fits;
  };
  for (const Change& change : found.changes) {
    const char* kind = change.after ? "added" : "deleted";
    api::ChangeView view{change.path.data, change.before && change.after ? "modified" : kind};
    if (!take_room(encode(view))) break;
    reply.changes.push_back(std::move(view));
  }
  if (!with_patch) return reply;

  // Whole files only, so that what is given still applies.
  std::string& patch = reply.patch.emplace();
  for (const Change& change : found.changes) {
    const auto part = git_patch(change);
    if (!part) return part.error();
    const bool fits = patch.size() + part->size() <= max_patch_bytes;
    // One file cannot be narrowed down, so its patch is left to be cut to size.
    if (fits && (take_room(json::string(*part)) || found.changes.size() == 1)) patch += *part;
    reply.truncated = reply.truncated || !fits;
  }
  return reply;
}

class DiffHandlers {
 public:
  DiffHandlers(Sandboxes& sandboxes, Workers& patch_workers)
      : sandboxes_(sandboxes), patch_workers_(patch_workers) {}

  Task<Result<api::Diff::Reply>> run(Call& call, api::Diff args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const WorkContext context = work_context_of(sandboxes_.profiles, handle->sandbox()->record());
    const bool whole_workspace = args.path.empty() && is_in_workspace(context.workdir);
    const auto path = sandbox_path(args.path, whole_workspace ? "" : context.workdir);
    if (!path) co_return path.error();

    const DiffSpec how{.path = std::filesystem::path(*path).lexically_normal(),
                       .with_content = args.patch};
    const auto found = co_await diff_sandbox(sandboxes_, call.caller, handle->sandbox(),
                                             args.against, how, call.stop);
    if (!found) co_return found.error();
    auto reply = co_await patch_workers_.run(
        [&] { return diff_reply(*found, args.patch, room_for_result(call)); });
    if (!reply) co_return reply;
    call.mask.add([lines = lines_of_secrets(*found, call.mask.values())] { return lines; });
    if (auto& patch = reply->patch) call.mask.apply(*patch);
    if (reply->truncated && call.result_limit > 0)
      reply->note = "For the rest, give a narrower path, or run diff in a command.";
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
  Workers& patch_workers_;
};

}  // namespace

void register_diff_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Workers& patch_workers) {
  dispatcher.add(api::DiffOperations{}, DiffHandlers(sandboxes, patch_workers));
}

}  // namespace paddock
