#include "features/lifecycle/sandbox_handlers.h"

#include "api/sandboxes.h"
#include "builtin_images/recipes.h"
#include "features/lifecycle/network_settings.h"
#include "features/lifecycle/sandbox_view.h"
#include "features/lifecycle/update.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

bool has_label(const StringMap& labels, std::string_view wanted) {
  const auto equals = wanted.find('=');
  const auto found = labels.find(wanted.substr(0, equals));
  return found != labels.end() &&
         (equals == std::string_view::npos || found->second == wanted.substr(equals + 1));
}

class SandboxHandlers {
 public:
  SandboxHandlers(Sandboxes& sandboxes, Vault& vault, Collection<Environment>& environments,
                  Meter& meter, IdempotencyKeys& idempotency_keys)
      : sandboxes_(sandboxes),
        vault_(vault),
        environments_(environments),
        meter_(meter),
        idempotency_keys_(idempotency_keys) {}

  Task<Result<api::ListSandboxes::Reply>> run(Call& call, api::ListSandboxes args) const {
    if (!args.cursor.empty() && !parse_integer(args.cursor.substr(0, args.cursor.find('.')))) {
      co_return Error{Code::invalid_argument, quote(args.cursor) + " is not a cursor",
                      "Pass next_cursor as it was given."};
    }
    api::ListSandboxes::Reply reply;
    for (const auto& secret : vault_.list(call.caller)) reply.secrets.push_back(secret.name);
    for (const auto& [name, profile] : sandboxes_.profiles) {
      reply.profiles.push_back(
          {name, profile.image, profile.size,
           describe_limits(profile.limits,
                           sandboxes_.capabilities_of(
                               {.workspace = call.caller.workspace, .host = profile.host})),
           profile.description, tools_of_image(call, profile.image), profile.idle_timeout / 1s});
    }
    add_sandboxes(args, call, reply);
    co_return reply;
  }

  Task<Result<SandboxView>> run(Call& call, api::CreateSandbox args) const {
    const auto environment = args.environment_name.empty()
                                 ? Environment{}
                                 : environments_.get(call.caller.workspace, args.environment_name);
    if (!environment) co_return environment.error();
    const auto cap = cost_cap(args.max_cost.value_or(0));
    if (!cap) co_return cap.error();
    args.max_cost = *cap;
    if (!args.git_repo.empty()) args.labels["git_repo"] = args.git_repo;
    if (!args.git_branch.empty()) args.labels["git_branch"] = args.git_branch;
    if (args.pr_number) args.labels["pr_number"] = std::to_string(*args.pr_number);

    if (args.restriction)
      CO_RETURN_IF_ERROR(check_new_restriction(call.caller, {}, *args.restriction));
    CO_RETURN_IF_ERROR(check_header_rules(vault_, call.caller, args.header_rules));

    const NewSandbox wanted{args, args.wanted_services.items, *environment};
    const auto made = co_await idempotency_keys_.once(
        call.caller, args.idempotency_key, to_text(encode(args)),
        std::bind_front(&SandboxHandlers::make, this, std::ref(call), wanted));
    if (!made) co_return made.error();
    const SandboxPtr& sandbox = made->front();
    if (args.wait) {
      co_await wait_for_start(sandbox, never, call.stop, call.on_event);
      co_await wait_for_setup(sandbox, never, call.stop);
      CO_RETURN_IF_ERROR(expect_settled(*sandbox));
    }
    SandboxView view = sandbox_view(sandboxes_, *sandbox, call);
    view.capabilities = tools_of_image(call, view.image);
    add_commands(view);
    co_return view;
  }

  Task<Result<SandboxView>> run(Call& call, api::EnsureSandbox args) const {
    auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox && !args.sandbox.empty() && check_name(args.sandbox)) {
      NewSandbox wanted;
      wanted.name = args.sandbox;
      wanted.idle_timeout_seconds = args.idle_timeout_seconds;
      sandbox = co_await create_sandbox(sandboxes_, call.caller, wanted);
      // Another call may have been first.
      if (!sandbox && sandbox.error().code == Code::conflict)
        sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    }
    if (!sandbox) co_return sandbox.error();
    co_return sandbox_view(sandboxes_, **sandbox, call);
  }

  Task<Result<SandboxView>> run(Call& call, api::GetSandbox args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    SandboxView view = sandbox_view(sandboxes_, **sandbox, call);
    add_commands(view);
    co_return view;
  }

  Task<Result<SandboxView>> run(Call& call, api::UpdateSandbox args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& now = (*sandbox)->record();
    if (!call.caller.reaches(now.workspace, now.owner))
      co_return Error{Code::denied, now.name + " belongs to " + now.owner, "Ask them."};
    CO_RETURN_IF_ERROR(cost_cap(args.max_cost.value_or(0)));
    if (args.header_rules)
      CO_RETURN_IF_ERROR(check_header_rules(vault_, call.caller, *args.header_rules));
    CO_RETURN_IF_ERROR(
        co_await update_sandbox(sandboxes_, call.caller, *sandbox, std::move(args), call.stop));
    co_return sandbox_view(sandboxes_, **sandbox, call);
  }

  Task<Result<SandboxView>> run(Call& call, api::SetExpiry args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    CO_RETURN_IF_ERROR(co_await sandboxes_.amend(*sandbox, [&](SandboxRecord& record) {
      const std::int64_t wanted =
          args.ttl_seconds == 0 ? INT64_MAX : unix_ms() + (1000 * args.ttl_seconds);
      if (!args.only_later || wanted > record.expires_unix_ms.value_or(INT64_MAX))
        record.expires_unix_ms = wanted == INT64_MAX ? std::nullopt : std::optional(wanted);
      return Result<>();
    }));
    co_return sandbox_view(sandboxes_, **sandbox, call);
  }

  Task<Result<SandboxView>> run(Call& call, api::DeleteSandbox args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    CO_RETURN_IF_ERROR(co_await sandboxes_.lifecycle.remove(*sandbox));
    co_return sandbox_view(sandboxes_, **sandbox, call);
  }

  Task<Result<api::DeleteByLabel::Reply>> run(Call& call, api::DeleteByLabel args) const {
    if (args.label.empty())
      co_return Error{Code::invalid_argument, "the label is empty", "Give KEY or KEY=VALUE."};
    Semaphore slots(6);
    Result<> outcome;
    api::DeleteByLabel::Reply reply;
    std::vector<Task<>> deletions;
    for (const auto& sandbox : sandboxes_.registry.list(call.caller)) {
      if (!has_label(sandbox->record().labels, args.label)) continue;
      reply.deleted.push_back(sandbox->record().name);
      deletions.push_back(delete_one(sandbox, slots, outcome));
    }
    co_await all_of(std::move(deletions));
    if (!outcome) co_return outcome.error();
    co_return reply;
  }

 private:
  std::vector<std::string> tools_of_image(const Call& call, const std::string& image) const {
    const StringMap variables = image_variables(sandboxes_, call.caller, image);
    std::vector<std::string> capabilities{"filesystem", "shell", "python"};
    if (variables.contains(browser_variable)) capabilities.emplace_back("browser");
    if (variables.contains(desktop_variable)) capabilities.emplace_back("desktop");
    return capabilities;
  }

  // Zero stands for no cap.
  Result<std::optional<double>> cost_cap(double wanted) const {
    if (wanted < 0)
      return Error{Code::invalid_argument, "max_cost is negative", "Give 0 for no cap."};
    if (wanted == 0) return std::nullopt;
    RETURN_IF_ERROR(meter_.expect_rate());
    return wanted;
  }

  void add_sandboxes(const api::ListSandboxes& args, const Call& call,
                     api::ListSandboxes::Reply& reply) const {
    std::size_t bytes = to_text(encode(reply)).size();
    std::string last;
    for (const auto& sandbox : sandboxes_.registry.list(call.caller)) {
      if (!args.label.empty() && !has_label(sandbox->record().labels, args.label)) continue;
      std::string position = list_position(sandbox->record());
      if (position <= args.cursor) continue;
      SandboxView view = sandbox_view(sandboxes_, *sandbox, call);
      view.idle_seconds =
          sandbox->open_handles > 0 ? 0 : (unix_ms() - sandbox->used_unix_ms) / 1000;
      if (call.result_limit > 0) bytes += to_text(encode(view)).size() + 1;
      if (std::ssize(reply.sandboxes) == args.limit ||
          (bytes > room_for_result(call) && !last.empty())) {
        reply.next_cursor = last;
        return;
      }
      reply.sandboxes.push_back(std::move(view));
      last = std::move(position);
    }
  }

  Task<IdempotencyKeys::Made> make(Call& call, NewSandbox wanted,
                                   std::optional<IdempotencyKey> key) const {
    wanted.idempotency_key = std::move(key);
    const auto sandbox = co_await create_sandbox(sandboxes_, call.caller, std::move(wanted));
    if (!sandbox) co_return sandbox.error();
    co_return std::vector{*sandbox};
  }

  Task<> delete_one(SandboxPtr sandbox, Semaphore& slots, Result<>& outcome) const {
    const auto slot = co_await slots.acquire();
    if (auto gone = co_await sandboxes_.lifecycle.remove(sandbox); !gone)
      outcome = gone.error().during(sandbox->record().name);
  }

  Sandboxes& sandboxes_;
  Vault& vault_;
  Collection<Environment>& environments_;
  Meter& meter_;
  IdempotencyKeys& idempotency_keys_;
};

}  // namespace

void register_sandbox_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                               Collection<Environment>& environments, Meter& meter,
                               IdempotencyKeys& idempotency_keys) {
  dispatcher.add(api::SandboxOperations{},
                 SandboxHandlers(sandboxes, vault, environments, meter, idempotency_keys));
}

}  // namespace paddock
