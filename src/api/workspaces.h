#pragma once

#include "api/operation.h"
#include "api/quota.h"

namespace paddock {

struct Workspace {
  std::string name;
  Quota limits;
  Quota person_limits;
  bool removed = false;  // Its name stays taken, since its history and usage are still there.

  static void describe(Fields<Workspace>& fields) {
    fields.required("name", &Workspace::name, "Its name.");
    fields.required("limits", &Workspace::limits, "For all of it.");
    fields.required("person_limits", &Workspace::person_limits, "For each person.");
    fields.optional("removed", &Workspace::removed, "It is gone.");
  }
};

}  // namespace paddock

namespace paddock::api {

struct PutWorkspace {
  static constexpr OperationInfo info{.name = "workspace_put",
                                      .summary =
                                          "Add a workspace, or change its limits. Only for "
                                          "administrators of the workspace default.",
                                      .route = "PUT /v1/workspaces/{name}",
                                      .effect = Effect::adjusts,
                                      .scope = Scope::admin};
  using Reply = Workspace;
  std::string name;
  std::optional<Quota> limits;
  std::optional<Quota> person_limits;

  static void describe(Fields<PutWorkspace>& fields) {
    fields.required("name", &PutWorkspace::name, "Lowercase letters, digits and dashes.")
        .audited(AuditRole::subject)
        .headline();
    fields
        .optional("limits", &PutWorkspace::limits,
                  "For all of it: running, total, disk_bytes, keep_seconds and features.")
        .audited();
    fields.optional("person_limits", &PutWorkspace::person_limits, "The same, for each person.")
        .audited();
  }
};

struct ListWorkspaces {
  static constexpr OperationInfo info{
      .name = "workspace_list",
      .summary =
          "Say who you are, and list your workspace, or for the gateway's administrators all.",
      .route = "GET /v1/workspaces",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<Workspace> workspaces;
    std::string workspace;
    std::string person;
    std::string scope;

    static void describe(Fields<Reply>& fields) {
      fields.required("workspaces", &Reply::workspaces,
                      "Each with name, limits and person_limits.");
      fields.required("workspace", &Reply::workspace, "Yours.");
      fields.required("person", &Reply::person, "You.");
      fields.required("scope", &Reply::scope, "That of your key.");
    }
  };

  static void describe(Fields<ListWorkspaces>& /*fields*/) {}
};

struct DeleteWorkspace {
  static constexpr OperationInfo info{
      .name = "workspace_delete",
      .summary =
          "Remove a workspace that has no sandbox and no image, with its people, keys and secrets.",
      .route = "DELETE /v1/workspaces/{name}",
      .effect = Effect::replaces,
      .scope = Scope::admin};
  using Reply = Workspace;
  std::string name;

  static void describe(Fields<DeleteWorkspace>& fields) {
    fields.required("name", &DeleteWorkspace::name, "It cannot be used again.")
        .audited(AuditRole::subject)
        .headline();
  }
};

using WorkspaceOperations = OperationList<PutWorkspace, ListWorkspaces, DeleteWorkspace>;

}  // namespace paddock::api
