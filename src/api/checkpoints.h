#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock::api {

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

inline constexpr auto checkpoint_name_help =
    "The checkpoint's name: lowercase letters, digits and dashes.";

inline constexpr auto checkpoint_memory_help =
    "false saves or restores only the files. Default true.";

struct OnCheckpoint : InSandbox {
  using Reply = CheckpointView;
  std::string name;
  std::optional<bool> memory;
};

struct CreateCheckpoint : OnCheckpoint {
  static constexpr OperationInfo info{
      .name = "checkpoint_create",
      .summary = "Save a sandbox's files, processes and memory as they are now.",
      .route = "POST /v1/sandboxes/{sandbox}/checkpoints",
      .effect = Effect::adds};

  static void describe(Fields<CreateCheckpoint>& fields) {
    InSandbox::describe(fields);
    fields.optional("name", &OnCheckpoint::name, checkpoint_name_help)
        .audited(AuditRole::subject)
        .headline();
    fields.optional("memory", &OnCheckpoint::memory, checkpoint_memory_help);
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
    fields.required("name", &OnCheckpoint::name, checkpoint_name_help)
        .audited(AuditRole::subject)
        .headline();
    fields.optional("memory", &OnCheckpoint::memory, checkpoint_memory_help);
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
    fields.required("name", &OnCheckpoint::name, checkpoint_name_help)
        .audited(AuditRole::subject)
        .headline();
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
};

using CheckpointOperations =
    OperationList<CreateCheckpoint, ListCheckpoints, RestoreCheckpoint, DeleteCheckpoint>;

}  // namespace paddock::api
