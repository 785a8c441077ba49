#include "features/environments/environment_handlers.h"

#include "api/environments.h"
#include "features/secrets/leases.h"

namespace paddock {
namespace {

class EnvironmentHandlers {
 public:
  EnvironmentHandlers(Vault& vault, Collection<Environment>& environments)
      : vault_(vault), environments_(environments) {}

  Task<Result<Environment>> run(Call& call, api::PutEnvironment args) const {
    CO_RETURN_IF_ERROR(parse_secret_requests(args.secrets));
    for (const auto& valid : {check_name(args.name), check_environment(args.env),
                              vault_.check_variables(call.caller, args.env)}) {
      if (!valid) co_return valid.error();
    }
    co_return co_await environments_.put(call.caller.workspace, args.name, args, 200);
  }

  Task<Result<api::ListEnvironments::Reply>> run(Call& call, api::ListEnvironments /*args*/) const {
    co_return api::ListEnvironments::Reply{environments_.list(call.caller.workspace)};
  }

  Task<Result<Environment>> run(Call& call, const api::DeleteEnvironment& args) const {
    return environments_.remove(call.caller.workspace, args.name);
  }

 private:
  Vault& vault_;
  Collection<Environment>& environments_;
};

}  // namespace

void register_environment_handlers(Dispatcher& dispatcher, Vault& vault,
                                   Collection<Environment>& environments) {
  dispatcher.add(api::EnvironmentOperations{}, EnvironmentHandlers(vault, environments));
}

}  // namespace paddock
