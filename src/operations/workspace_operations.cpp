#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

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
    fields.required("name", &PutWorkspace::name, "Lowercase letters, digits and dashes.");
    fields.optional("limits", &PutWorkspace::limits,
                    "For all of it: running, total, disk_bytes, keep_seconds and features.");
    fields.optional("person_limits", &PutWorkspace::person_limits, "The same, for each person.");
  }

  static Task<Result<Reply>> run(Call& call, PutWorkspace args) {
    Accounts& accounts = call.services.accounts;
    if (auto may = expect_gateway_admin(call.caller); !may) co_return may.error();
    const auto turn = co_await accounts.editing.acquire();
    Workspace workspace = accounts.workspaces.get("", args.name).value_or(Workspace{args.name});
    if (workspace.removed) co_return accounts.workspace(args.name);
    workspace.limits = args.limits.value_or(workspace.limits);
    workspace.person_limits = args.person_limits.value_or(workspace.person_limits);
    for (const auto& valid :
         {check_name(args.name), workspace.limits.check(), workspace.person_limits.check()}) {
      if (!valid) co_return valid.error();
    }
    co_return co_await accounts.workspaces.put("", args.name, workspace);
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

  static Task<Result<Reply>> run(Call& call, ListWorkspaces /*args*/) {
    const Caller& caller = call.caller;
    Reply reply{call.services.accounts.workspaces.list(""), caller.workspace, caller.person,
                std::string(scope_name(caller.scope))};
    std::erase_if(reply.workspaces, [&](const Workspace& one) {
      return one.removed || (one.name != caller.workspace && !expect_gateway_admin(caller));
    });
    co_return reply;
  }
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
    fields.required("name", &DeleteWorkspace::name, "It cannot be used again.");
  }

  static Task<Result<Reply>> run(Call& call, DeleteWorkspace args) {
    Accounts& accounts = call.services.accounts;
    if (auto may = expect_gateway_admin(call.caller); !may) co_return may.error();
    auto workspace = accounts.workspace(args.name);
    if (!workspace) co_return workspace;
    if (args.name == default_workspace)
      co_return Error{Code::conflict, "the workspace default is the gateway's own", "Keep it."};
    const Caller inside{args.name, "", Scope::admin};
    if (!call.sandboxes.registry.list(inside).empty() ||
        !call.sandboxes.images.list(inside).empty()) {
      co_return Error{Code::conflict, args.name + " still has sandboxes or images",
                      "Delete them first, with a key of that workspace."};
    }
    for (const auto& person : accounts.people.list(args.name)) {
      if (auto removed = co_await accounts.remove_person(args.name, person.name); !removed)
        co_return removed.error();
    }
    for (const auto& host : call.sandboxes.hosts.records().list(args.name))
      std::ignore = co_await call.sandboxes.hosts.remove(args.name, host.name);
    for (const auto& config : call.services.broker.configs.list(args.name))
      std::ignore = co_await call.services.broker.remove(args.name, config.name);
    if (auto emptied = co_await call.services.vault.remove_all(
            args.name, [](const auto&, const auto&) { return true; });
        !emptied)
      co_return emptied.error();
    const auto turn = co_await accounts.editing.acquire();
    workspace->removed = true;
    co_return co_await accounts.workspaces.put("", args.name, *workspace);
  }
};

}  // namespace

std::vector<Operation> workspace_operations() {
  return {declare<PutWorkspace>(), declare<ListWorkspaces>(), declare<DeleteWorkspace>()};
}

}  // namespace paddock
