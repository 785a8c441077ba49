#include "operations/catalog.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/log.h"
#include "operations/auditing.h"
#include "operations/masking.h"
#include "operations/services.h"
#include "operations/stored_items.h"
#include "secrets/managed_commands.h"

namespace paddock {

std::span<const Operation> catalog() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> operations;
    for (const auto& family :
         {sandbox_operations(),     exec_operations(),      job_operations(),
          python_operations(),      browser_operations(),   desktop_operations(),
          read_operations(),        file_operations(),      transfer_url_operations(),
          transfer_operations(),    state_operations(),     checkpoint_operations(),
          access_operations(),      identity_operations(),  log_operations(),
          secret_operations(),      web_operations(),       relay_operations(),
          connection_operations(),  workspace_operations(), account_operations(),
          environment_operations(), usage_operations(),     history_operations(),
          skill_operations(),       image_operations(),     host_operations(),
          activity_operations()}) {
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

namespace {

// Null if the arguments name none that the caller may use.
SandboxPtr sandbox_in(const Call& call, const json::value& arguments) {
  const auto name = string_of(member(arguments, "sandbox"));
  return name.empty() ? nullptr : call.sandboxes.registry.find(call.caller, name).value_or(nullptr);
}

Result<> authorize(const Call& call, const Operation& operation, const SandboxPtr& sandbox) {
  if (call.caller.scope < operation.info.scope) {
    return Error{Code::denied,
                 fmt::format("{} needs the scope {}, and yours is {}", operation.info.name,
                             scope_name(operation.info.scope), scope_name(call.caller.scope)),
                 "Ask an administrator."};
  }
  if (!operation.info.any_code || !sandbox) return {};
  return expect_shell(profile_of(call.sandboxes.profiles, sandbox->record.profile));
}

Task<Result<json::value>> perform(Call& call, const Operation& operation, json::value arguments) {
  const SandboxPtr sandbox = sandbox_in(call, arguments);
  if (auto allowed = authorize(call, operation, sandbox); !allowed) co_return allowed.error();
  if (sandbox)
    call.mask.add(
        [&call, sandbox] { return call.services.leases.given_to(sandbox->record, call.caller); });
  if (operation.info.effect != Effect::reads) call.services.search.continue_turn(call.caller);
  try {
    co_return co_await run_masked(operation, call, std::move(arguments));
  } catch (const std::exception& exception) {
    log("{} failed: {}", operation.info.name, exception.what());
  }
  co_return Error{Code::internal, "the gateway met an internal error", "See the gateway's log."};
}

void log_call(const Caller& caller, const AuditEntry& entry, std::int64_t duration_ms) {
  log_fields("call", {{"operation", entry.action},
                      {"workspace", caller.workspace},
                      {"person", caller.person},
                      {"subject", entry.subject},
                      {"result", entry.result},
                      {"duration_ms", duration_ms}});
}

}  // namespace

Task<Result<json::value>> invoke(const Services& services, Caller caller,
                                 const Operation& operation, json::value arguments,
                                 Observer observer) {
  const auto revocation = services.accounts.revocation(caller);
  if (!revocation) co_return revocation.error();
  const std::stop_source stop;
  const auto end = [&] { stop.request_stop(); };
  const std::stop_callback on_revocation(*revocation, end);
  const std::stop_callback on_stop(std::exchange(observer.stop, stop.get_token()), end);

  AuditEntry entry = audit_entry(operation, arguments);
  ReplyMask mask;
  Call call{std::move(observer), std::move(caller), services.sandboxes, services, mask};
  if (operation.info.watched && (!call.quiet || operation.info.effect != Effect::reads))
    call.watched = services.activity.begin(call.caller, operation, arguments);
  Audit::Running running;
  if (operation.info.audited) running = co_await services.audit.begin(call.caller, entry);
  const auto start = Clock::now();
  auto outcome = co_await perform(call, operation, std::move(arguments));
  if (!outcome) co_await suggest_deletions(call, outcome.error());
  add_outcome(entry, operation, outcome);
  services.metrics.count(operation.info.name, outcome ? "ok" : code_name(outcome.error().code),
                         Clock::now() - start);
  if (call.watched) services.activity.end(call.watched, entry.result, outcome);
  if (operation.info.audited || (!outcome && outcome.error().code == Code::denied)) {
    if (logs_json()) log_call(call.caller, entry, milliseconds_since(start));
    auto recording = operation.info.audited ? services.audit.finish(running, call.caller, entry)
                                            : services.audit.record(call.caller, entry);
    co_await std::move(recording);
  }
  co_return outcome;
}

}  // namespace paddock
