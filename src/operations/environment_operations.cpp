#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

struct PutEnvironment : Environment {
  static constexpr OperationInfo info{
      .name = "environment_put",
      .summary = "Name a set of variables and secrets, for sandboxes to be created with.",
      .route = "PUT /v1/environments/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = Environment;

  static Task<Result<Reply>> run(Call& call, PutEnvironment args) {
    if (const auto wishes = wishes_in(args.secrets); !wishes) co_return wishes.error();
    for (const auto& valid : {check_name(args.name), check_environment(args.env),
                              call.services.vault.check_standing(call.caller, args.env)}) {
      if (!valid) co_return valid.error();
    }
    co_return co_await call.services.environments.put(call.caller.workspace, args.name, args, 200);
  }
};

struct ListEnvironments {
  static constexpr OperationInfo info{.name = "environment_list",
                                      .summary = "List the workspace's environments.",
                                      .route = "GET /v1/environments",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<Environment> environments;

    static void describe(Fields<Reply>& fields) {
      fields.required("environments", &Reply::environments, "Each with name, env and secrets.");
    }
  };

  static void describe(Fields<ListEnvironments>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, ListEnvironments /*args*/) {
    co_return Reply{call.services.environments.list(call.caller.workspace)};
  }
};

struct DeleteEnvironment {
  static constexpr OperationInfo info{
      .name = "environment_delete",
      .summary = "Remove an environment. Sandboxes that have it keep it.",
      .route = "DELETE /v1/environments/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = Environment;
  std::string name;

  static void describe(Fields<DeleteEnvironment>& fields) {
    fields.required("name", &DeleteEnvironment::name, "Its name.");
  }

  static Task<Result<Reply>> run(Call& call, const DeleteEnvironment& args) {
    return call.services.environments.remove(call.caller.workspace, args.name);
  }
};

}  // namespace

std::vector<Operation> environment_operations() {
  return {declare<PutEnvironment>(), declare<ListEnvironments>(), declare<DeleteEnvironment>()};
}

}  // namespace paddock
