#pragma once

// sandbox_upload and sandbox_download, for a caller whose disk the gateway cannot see.

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/transfer_view.h"

namespace paddock::api {

struct LocalTransfer : OnFile {
  using Reply = TransferView;
  std::string local_path;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields, std::string_view path_help) {
    InSandbox::describe(fields);
    fields.required("local_path", &LocalTransfer::local_path, "A file or folder on your machine.")
        .max_bytes(max_path_bytes);
    fields.optional("path", &LocalTransfer::path, path_help)
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    describe_host(fields);
  }

  // As a shell word that no program takes for an option.
  [[nodiscard]] std::string local(std::string_view suffix = {}) const {
    return shell_word((local_path.starts_with('-') ? "./" : "") + local_path + std::string(suffix));
  }
};

struct UploadUrl : LocalTransfer {
  static constexpr OperationInfo info{
      .name = "sandbox_upload",
      .summary =
          "Copy a file, or what is in a folder, from your machine into a sandbox, at any size. A "
          "checkout comes with its history and uncommitted work, and without ignored files.",
      .route = "POST /v1/sandboxes/{sandbox}/upload",
      .effect = Effect::replaces};

  bool changes_only = false;

  static void describe(Fields<UploadUrl>& fields) {
    LocalTransfer::describe(fields, "Where it goes. Default: into the folder where commands run.");
    fields.optional(
        "changes_only", &UploadUrl::changes_only,
        "Merge what changed in your folder since its upload, and keep the sandbox's edits.");
  }
};

struct DownloadUrl : LocalTransfer {
  static constexpr OperationInfo info{
      .name = "sandbox_download",
      .summary =
          "Copy a file, or what is in a folder, from a sandbox to your machine, at any size. With "
          "changes_only, merge what changed since the upload into your folder, and keep your own "
          "edits.",
      .route = "POST /v1/sandboxes/{sandbox}/download",
      .effect = Effect::replaces};
  bool changes_only = false;
  bool commits = false;

  static void describe(Fields<DownloadUrl>& fields) {
    LocalTransfer::describe(
        fields,
        "What to copy. Default: the folder where commands run, or with changes_only "
        "the uploaded folder.");
    fields.optional(
        "changes_only", &DownloadUrl::changes_only,
        "A three-way merge. Conflicts are marked, and nothing of yours is overwritten.");
    fields.optional(
        "commits", &DownloadUrl::commits,
        "Instead fetch its branches to refs/remotes/paddock/NAME/* of your repository.");
  }
};

using TransferUrlOperations = OperationList<UploadUrl, DownloadUrl>;

}  // namespace paddock::api
