#include <filesystem>

#include "diffs/patch.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/masking.h"
#include "operations/result_limit.h"
#include "sandboxes/checkpoints.h"
#include "sandboxes/diff.h"
#include "sandboxes/workplace.h"
#include "secrets/vault.h"

namespace paddock {
namespace {

constexpr std::size_t max_patch_bytes = 256 * kib;

struct CheckpointView {
  std::string name;
  bool memory = false;
  std::string created_at;

  static void describe(Fields<CheckpointView>& fields) {
    fields.required("name", &CheckpointView::name, "Unique in its sandbox.");
    fields.required("memory", &CheckpointView::memory,
                    "Whether processes were saved, or restored.");
    fields.required("created_at", &CheckpointView::created_at, "In RFC 3339.");
  }
};

CheckpointView view_of(const Checkpoint& checkpoint) {
  return {checkpoint.name, checkpoint.memory, format_time(checkpoint.created_unix_ms)};
}

constexpr auto name_help = "The checkpoint's name: lowercase letters, digits and dashes.";
constexpr auto memory_help = "false saves or restores only the files. Default true.";

struct OnCheckpoint : InSandbox {
  using Reply = CheckpointView;
  std::string name;
  std::optional<bool> memory;

  // `action` takes the sandbox.
  template <class Action>
  static Task<Result<Reply>> perform(Call& call, std::string sandbox, Action action) {
    const auto visit = co_await call.sandboxes.use(call.caller, std::move(sandbox), call.stop);
    if (!visit) co_return visit.error();
    const auto checkpoint = co_await action(visit->sandbox());
    if (!checkpoint) co_return checkpoint.error();
    co_return view_of(*checkpoint);
  }
};

struct CreateCheckpoint : OnCheckpoint {
  static constexpr OperationInfo info{
      .name = "checkpoint_create",
      .summary = "Save a sandbox's files, processes and memory as they are now.",
      .route = "POST /v1/sandboxes/{sandbox}/checkpoints",
      .effect = Effect::adds};

  static void describe(Fields<CreateCheckpoint>& fields) {
    InSandbox::describe(fields);
    fields.optional("name", &OnCheckpoint::name, name_help);
    fields.optional("memory", &OnCheckpoint::memory, memory_help);
  }

  static Task<Result<Reply>> run(Call& call, const CreateCheckpoint& args) {
    return perform(call, args.sandbox, [&call, args](SandboxPtr found) {
      return create_checkpoint(call.sandboxes, std::move(found), args.name, args.memory, call.stop);
    });
  }
};

struct RestoreCheckpoint : OnCheckpoint {
  static constexpr OperationInfo info{
      .name = "checkpoint_restore",
      .summary = "Roll a sandbox back to a checkpoint, and run it. All its checkpoints stay.",
      .route = "POST /v1/sandboxes/{sandbox}/checkpoints/{name}/restore",
      .effect = Effect::changes};

  static void describe(Fields<RestoreCheckpoint>& fields) {
    InSandbox::describe(fields);
    fields.required("name", &OnCheckpoint::name, name_help);
    fields.optional("memory", &OnCheckpoint::memory, memory_help);
  }

  static Task<Result<Reply>> run(Call& call, const RestoreCheckpoint& args) {
    return perform(call, args.sandbox, [&call, args](SandboxPtr found) {
      return restore_checkpoint(call.sandboxes, std::move(found), args.name, args.memory,
                                call.stop);
    });
  }
};

struct DeleteCheckpoint : OnCheckpoint {
  static constexpr OperationInfo info{
      .name = "checkpoint_delete",
      .summary = "Delete a checkpoint. Forks that were made from it live on.",
      .route = "DELETE /v1/sandboxes/{sandbox}/checkpoints/{name}",
      .effect = Effect::replaces};

  static void describe(Fields<DeleteCheckpoint>& fields) {
    InSandbox::describe(fields);
    fields.required("name", &OnCheckpoint::name, name_help);
  }

  static Task<Result<Reply>> run(Call& call, const DeleteCheckpoint& args) {
    return perform(call, args.sandbox, [&call, args](SandboxPtr found) {
      return delete_checkpoint(call.sandboxes, std::move(found), args.name, call.stop);
    });
  }
};

struct ListCheckpoints : InSandbox {
  static constexpr OperationInfo info{.name = "checkpoint_list",
                                      .summary = "List a sandbox's checkpoints.",
                                      .route = "GET /v1/sandboxes/{sandbox}/checkpoints",
                                      .scope = Scope::read_only};
  struct Reply {
    std::vector<CheckpointView> checkpoints;

    static void describe(Fields<Reply>& fields) {
      fields.required("checkpoints", &Reply::checkpoints, "Oldest first.");
    }
  };

  static Task<Result<Reply>> run(Call& call, ListCheckpoints args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    Reply reply;
    for (const auto& checkpoint : (*sandbox)->record.checkpoints)
      reply.checkpoints.push_back(view_of(checkpoint));
    co_return reply;
  }
};

struct ChangeView {
  std::string path;
  std::string change;

  static void describe(Fields<ChangeView>& fields) {
    fields.required("path", &ChangeView::path);
    fields.required("change", &ChangeView::change);
  }
};

struct Diff : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_diff",
      .summary =
          "List the files that changed in a sandbox since it was forked or created, or against a "
          "checkpoint or another sandbox. It leaves out .git and what git ignores.",
      .route = "GET /v1/sandboxes/{sandbox}/diff",
      .scope = Scope::read_only};
  std::string against;
  std::string path;
  bool patch = false;

  struct Reply {
    std::vector<ChangeView> changes;
    std::optional<std::string> patch;
    bool truncated = false;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("changes", &Reply::changes,
                      "Each with path, from the workspace if it is in there, and change: added, "
                      "modified or deleted.");
      fields.optional("patch", &Reply::patch,
                      "As git writes one. A binary file, or one over 1 MiB, is only named.");
      fields.optional(
          "truncated", &Reply::truncated,
          "There are over 5,000 changes, or files were left out to keep the patch under 256 KiB.");
      fields.optional("note", &Reply::note, "How to see the rest, or that a secret was masked.");
    }
  };

  static void describe(Fields<Diff>& fields) {
    InSandbox::describe(fields);
    fields.optional("against", &Diff::against, "One of its checkpoints, or another sandbox.")
        .max_bytes(200);
    fields
        .optional("path", &Diff::path,
                  "Only this file or folder, anywhere, even if ignored. Default: /workspace, or a "
                  "workdir that lies elsewhere.")
        .max_bytes(max_path_bytes);
    fields.optional("patch", &Diff::patch, "Also give a unified patch.");
  }

  // In a patch, a mark stands before each line of a secret that has several.
  static Strings lines_of_secrets(const Changes& found, const Strings& secrets) {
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
  static Result<Reply> describe_changes(const Changes& found, bool with_patch, std::size_t room) {
    Reply reply{.truncated = found.truncated};
    const auto take_room = [&](const json::value& value) {
      const std::size_t size = to_text(value).size() + 1;
      const bool fits = size <= room;
      if (fits) room -= size;
      reply.truncated = reply.truncated || !fits;
      return fits;
    };
    for (const Change& change : found.changes) {
      const char* kind = change.after ? "added" : "deleted";
      ChangeView view{change.path.data, change.before && change.after ? "modified" : kind};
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

  static Task<Result<Reply>> run(Call& call, Diff args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const Profile& profile = profile_of(call.sandboxes.profiles, visit->sandbox()->record.profile);
    const bool whole_workspace = args.path.empty() && is_in_workspace(profile.workdir);
    const auto path = sandbox_path(args.path, whole_workspace ? "" : profile.workdir);
    if (!path) co_return path.error();

    const DiffSpec how{.path = std::filesystem::path(*path).lexically_normal(),
                       .with_content = args.patch};
    const auto found = co_await diff_sandbox(call.sandboxes, call.caller, visit->sandbox(),
                                             args.against, how, call.stop);
    if (!found) co_return found.error();
    auto reply = co_await call.sandboxes.workers.run(
        [&] { return describe_changes(*found, args.patch, room_for_result(call)); });
    if (!reply) co_return reply;
    call.mask.add([lines = lines_of_secrets(*found, call.mask.values())] { return lines; });
    if (auto& patch = reply->patch) call.mask.apply(*patch);
    if (reply->truncated && call.result_limit > 0)
      reply->note = "For the rest, give a narrower path, or run diff in a command.";
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> checkpoint_operations() {
  return {declare<CreateCheckpoint>(), declare<ListCheckpoints>(), declare<RestoreCheckpoint>(),
          declare<DeleteCheckpoint>(), declare<Diff>()};
}

}  // namespace paddock
