#pragma once

// A folder that was uploaded, and its copy in the sandbox, as both go on changing.

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/transfer_view.h"
#include "api/transfers.h"

namespace paddock {

// Where a sandbox's branches go in the caller's repository.
inline std::string fetched_refs(const std::string& sandbox) {
  return "refs/remotes/paddock/" + sandbox + "/";
}

inline bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace paddock

namespace paddock::api {

struct OnCheckout : InSandbox {
  std::string path;
  std::string source;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("path", &OnCheckout::path,
                  "The folder in the sandbox. Default: where source was uploaded to.")
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    fields.optional("source", &OnCheckout::source, "Your folder, as its upload named it.")
        .max_bytes(max_path_bytes);
  }
};

struct PutChanges : OnCheckout {
  static constexpr OperationInfo info{.name = "changes_put",
                                      .summary =
                                          "Send an uploaded folder as it is now, as a tar archive "
                                          "without .git. What has changed in it is merged "
                                          "into the sandbox, whose own edits are kept.",
                                      .route = "PUT /v1/sandboxes/{sandbox}/changes",
                                      .effect = Effect::changes,
                                      .shape = Shape::takes_bytes};

  struct Reply {
    std::string path;
    std::vector<AppliedChange> changes;
    std::int64_t conflicts = 0;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("path", &Reply::path, "The folder in the sandbox.");
      fields.required(
          "changes", &Reply::changes,
          "Each with path and change: added, modified, deleted, renamed, merged or conflict.");
      fields.required("conflicts", &Reply::conflicts,
                      "How many are conflicts, which are marked in the sandbox.");
      fields.optional("note", &Reply::note, "That deletions were left out.");
    }
  };
};

struct TakeChanges : InSandbox {
  static constexpr OperationInfo info{.name = "changes_taken",
                                      .summary =
                                          "Say that you have merged what changes_get gave, so that "
                                          "the next one gives only what is newer.",
                                      .route = "POST /v1/sandboxes/{sandbox}/changes/taken",
                                      .effect = Effect::adjusts};

  std::string offer;
  StringMap conflicts;

  struct Reply {
    StringMap earlier_conflicts;

    static void describe(Fields<Reply>& fields) {
      fields.required("earlier_conflicts", &Reply::earlier_conflicts,
                      "What the call before left in conflicts.");
    }
  };

  static void describe(Fields<TakeChanges>& fields) {
    InSandbox::describe(fields);
    fields.required("offer", &TakeChanges::offer, "As changes_get was given it.").max_bytes(64);
    fields
        .optional("conflicts", &TakeChanges::conflicts,
                  "Paths that are unresolved, each with a note of your own.")
        .max_bytes(128 * kib);
  }
};

struct GetPatch : GetChanges {
  static constexpr OperationInfo info{
      .name = "patch_get",
      .summary =
          "Read the same changes as changes_get gives, as a patch for `git apply --3way`. It has "
          "binary files too, and up to 256 MiB of files in all.",
      .route = "GET /v1/sandboxes/{sandbox}/patch",
      .scope = Scope::read_only,
      .shape = Shape::gives_bytes};
  bool base = false;

  static void describe(Fields<GetPatch>& fields) {
    GetChanges::describe(fields);
    fields.optional("base", &GetPatch::base,
                    "Instead give a patch that creates the old version of each changed file, and "
                    "an empty one of each new file. A merge needs them if git never had them.");
  }
};

struct GetCommits : OnCheckout {
  static constexpr OperationInfo info{
      .name = "commits_get",
      .summary =
          "Read the branches of a repository in the sandbox, as a git bundle. A detached HEAD is "
          "the branch HEAD.",
      .route = "GET /v1/sandboxes/{sandbox}/commits",
      .shape = Shape::gives_bytes,
      .any_code = true};  // The repository's config can name programs.
  using Reply = Empty;

  Strings known;

  static void describe(Fields<GetCommits>& fields) {
    OnCheckout::describe(fields);
    fields
        .optional("known", &GetCommits::known,
                  "Ids of commits that you have, as a JSON array. Their history is left out.")
        .sensitive(Display::size_only)
        .max_bytes(16 * kib);
  }
};

using CheckoutOperations = OperationList<PutChanges, TakeChanges, GetCommits>;
using PatchOperations = OperationList<GetPatch>;

}  // namespace paddock::api
