#pragma once

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock::api {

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
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    fields.optional("patch", &Diff::patch, "Also give a unified patch.");
  }
};

using DiffOperations = OperationList<Diff>;

}  // namespace paddock::api
