#include "operations/catalog.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/log.h"
#include "operations/masking.h"
#include "operations/services.h"
#include "secrets/managed_commands.h"

namespace paddock {

std::span<const Operation> catalog() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> operations;
    for (const auto& family :
         {sandbox_operations(),  exec_operations(),         job_operations(),
          python_operations(),   browser_operations(),      desktop_operations(),
          file_operations(),     transfer_url_operations(), transfer_operations(),
          state_operations(),    checkpoint_operations(),   access_operations(),
          identity_operations(), log_operations(),          secret_operations(),
          web_operations(),      history_operations(),      skill_operations(),
          image_operations(),    host_operations()}) {
      operations.insert(operations.end(), family.begin(), family.end());
    }
    return operations;
  }();
  return all;
}

const Operation& operation_named(std::string_view name) {
  for (const auto& operation : catalog()) {
    if (operation.info.name == name) return operation;
  }
  throw std::logic_error(fmt::format("there is no operation {}", name));
}

Task<Result<json::value>> invoke(const Services& services, Caller caller,
                                 const Operation& operation, json::value arguments,
                                 Observer observer) {
  if (caller.scope < operation.info.scope) {
    co_return Error{Code::denied,
                    fmt::format("{} needs the scope {}, and yours is {}", operation.info.name,
                                scope_name(operation.info.scope), scope_name(caller.scope)),
                    "Ask an administrator."};
  }
  if (operation.info.any_code) {
    const auto sandbox =
        services.sandboxes.registry.find(caller, string_of(member(arguments, "sandbox")));
    const auto allowed =
        sandbox ? expect_shell(profile_of(services.sandboxes.profiles, (*sandbox)->record.profile))
                : Result<>();
    if (!allowed) co_return allowed.error();
  }
  if (operation.info.effect != Effect::reads) services.search.continue_turn(caller);
  Strings secrets = services.vault.values(caller.workspace);
  Call call{std::move(observer), std::move(caller), services.sandboxes, services};
  try {
    if (!secrets.empty())
      co_return co_await run_masked(operation, call, std::move(arguments), std::move(secrets));
    co_return co_await operation.run(call, std::move(arguments));
  } catch (const std::exception& exception) {
    log("{} failed: {}", operation.info.name, exception.what());
  }
  co_return Error{Code::internal, "the gateway met an internal error", "See the gateway's log."};
}

}  // namespace paddock
