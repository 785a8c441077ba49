#include "features/auth/workspace_handlers.h"

#include "api/workspaces.h"

namespace paddock {
namespace {

class WorkspaceHandlers {
 public:
  WorkspaceHandlers(Sandboxes& sandboxes, Vault& vault, Accounts& accounts, Broker& broker,
                    Webhooks& webhooks)
      : sandboxes_(sandboxes),
        vault_(vault),
        accounts_(accounts),
        broker_(broker),
        webhooks_(webhooks) {}

  Task<Result<Workspace>> run(Call& call, api::PutWorkspace args) const {
    CO_RETURN_IF_ERROR(expect_gateway_admin(call.caller));
    const auto permit = co_await accounts_.editing.acquire();
    Workspace workspace = accounts_.workspaces.get("", args.name).value_or(Workspace{args.name});
    if (workspace.removed) co_return accounts_.workspace(args.name);
    workspace.limits = args.limits.value_or(workspace.limits);
    workspace.person_limits = args.person_limits.value_or(workspace.person_limits);
    for (const auto& valid :
         {check_name(args.name), workspace.limits.check(), workspace.person_limits.check()}) {
      if (!valid) co_return valid.error();
    }
    co_return co_await accounts_.workspaces.put("", args.name, workspace);
  }

  Task<Result<api::ListWorkspaces::Reply>> run(Call& call, api::ListWorkspaces /*args*/) const {
    const Caller& caller = call.caller;
    api::ListWorkspaces::Reply reply{accounts_.workspaces.list(""), caller.workspace, caller.person,
                                     std::string(scope_name(caller.scope))};
    std::erase_if(reply.workspaces, [&](const Workspace& one) {
      return one.removed || (one.name != caller.workspace && !expect_gateway_admin(caller));
    });
    co_return reply;
  }

  Task<Result<Workspace>> run(Call& call, api::DeleteWorkspace args) const {
    CO_RETURN_IF_ERROR(expect_gateway_admin(call.caller));
    auto workspace = accounts_.workspace(args.name);
    if (!workspace) co_return workspace;
    if (args.name == default_workspace)
      co_return Error{Code::conflict, "the workspace default is the gateway's own", "Keep it."};
    const Caller inside{args.name, "", Scope::admin};
    if (!sandboxes_.registry.list(inside).empty() || !sandboxes_.images.list(inside).empty() ||
        !sandboxes_.volumes.records().list(args.name).empty()) {
      co_return Error{Code::conflict, args.name + " still has sandboxes, images or volumes",
                      "Delete them first, with a key of that workspace."};
    }
    for (const auto& sandbox : sandboxes_.registry.all()) {
      if (sandbox->record().internal && sandbox->record().workspace == args.name)
        CO_RETURN_IF_ERROR(co_await sandboxes_.lifecycle.remove(sandbox));
    }
    for (const auto& image : sandboxes_.images.templates_in(args.name))
      CO_RETURN_IF_ERROR(co_await sandboxes_.images.remove(image.image.id));
    for (const auto& person : accounts_.people.list(args.name)) {
      CO_RETURN_IF_ERROR(co_await accounts_.remove_person(args.name, person.name));
    }
    for (const auto& host : sandboxes_.hosts.records().list(args.name))
      std::ignore = co_await sandboxes_.hosts.remove(args.name, host.name);
    for (const auto& config : broker_.configs.list(args.name))
      std::ignore = co_await broker_.remove(args.name, config.name);
    for (const auto& webhook : webhooks_.records().list(args.name))
      std::ignore = co_await webhooks_.remove(args.name, webhook.name);
    if (auto emptied =
            co_await vault_.remove_all(args.name, [](const auto&, const auto&) { return true; });
        !emptied)
      co_return emptied.error();
    const auto permit = co_await accounts_.editing.acquire();
    workspace->removed = true;
    co_return co_await accounts_.workspaces.put("", args.name, *workspace);
  }

 private:
  Sandboxes& sandboxes_;
  Vault& vault_;
  Accounts& accounts_;
  Broker& broker_;
  Webhooks& webhooks_;
};

}  // namespace

void register_workspace_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                                 Accounts& accounts, Broker& broker, Webhooks& webhooks) {
  dispatcher.add(api::WorkspaceOperations{},
                 WorkspaceHandlers(sandboxes, vault, accounts, broker, webhooks));
}

}  // namespace paddock
