#include "frontends/e2b/network.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/sandbox_views.h"
#include "frontends/e2b/start_command.h"
#include "frontends/e2b/tokens.h"

// E2B's pause is Paddock's stop, with the expiry taken away for as long as it lasts.
namespace paddock::e2b {
namespace {

struct LifecycleBody {
  std::optional<std::int64_t> timeout;
  std::optional<bool> memory;
  std::optional<bool> internet;

  static void describe(Fields<LifecycleBody>& fields) {
    fields.optional("timeout", &LifecycleBody::timeout).range(0, longest_timeout);
    fields.optional("memory", &LifecycleBody::memory);
    fields.optional("allow_internet_access", &LifecycleBody::internet);
  }
};

using Action = Answer (*)(Request&, SandboxPtr, LifecycleBody);

Answer on_sandbox(Action action, Request& request) {
  const auto body = decode<LifecycleBody>(request.body);
  if (!body) co_return body.error();
  const auto sandbox = find_sandbox(request, request.parts[0]);
  if (!sandbox) co_return sandbox.error();
  co_return co_await action(request, *sandbox, *body);
}

bool is_paused(const SandboxPtr& sandbox) { return sandbox->record().status == Status::stopped; }

Task<Result<json::value>> expire(const Session& session, const SandboxPtr& sandbox,
                                 std::int64_t seconds, bool only_later = false) {
  return session.call(
      "sandbox_expire",
      {{"sandbox", sandbox->record().id}, {"ttl_seconds", seconds}, {"only_later", only_later}});
}

// Any other sandbox keeps its expiry, since resuming gives it no new one.
Task<Result<>> clear_expiry(const Session& session, SandboxPtr sandbox) {
  if (settings_of(sandbox->record()) && sandbox->record().expires_unix_ms)
    CO_RETURN_IF_ERROR(co_await expire(session, sandbox, 0));
  co_return Result<>();
}

Answer describe(Request& request, SandboxPtr sandbox, LifecycleBody /*body*/) {
  CO_RETURN_IF_ERROR(co_await request.call("sandbox_get", {{"sandbox", sandbox->record().id}}));
  co_return http::json_response(200, detail_view(request, sandbox->record()));
}

Answer kill(Request& request, SandboxPtr sandbox, LifecycleBody /*body*/) {
  CO_RETURN_IF_ERROR(co_await request.call("sandbox_delete", {{"sandbox", sandbox->record().id}}));
  co_return no_content();
}

Answer set_timeout(Request& request, SandboxPtr sandbox, LifecycleBody body) {
  if (!body.timeout)
    co_return Error{Code::invalid_argument, "timeout is missing", "Give it in seconds."};
  if (!is_paused(sandbox)) {
    CO_RETURN_IF_ERROR(co_await expire(request, sandbox, as_ttl(*body.timeout)));
    if (!is_paused(sandbox)) co_return no_content();
    CO_RETURN_IF_ERROR(co_await clear_expiry(request, sandbox));  // A pause was under way.
  }
  co_return Error{Code::not_found, "the sandbox is paused", "Connect to it first."};
}

Answer pause(Request& request, SandboxPtr sandbox, LifecycleBody body) {
  if (is_paused(sandbox)) co_return Error{Code::conflict, "the sandbox is already paused", {}};
  // First, so that no crash leaves a paused sandbox to be deleted.
  const std::optional<std::int64_t> end = sandbox->record().expires_unix_ms;
  CO_RETURN_IF_ERROR(co_await clear_expiry(request, sandbox));
  json::object arguments{{"sandbox", sandbox->record().id}};
  if (body.memory == false) arguments["memory"] = false;
  const auto stopped = co_await request.call("sandbox_stop", std::move(arguments));
  if (stopped) {
    CO_RETURN_IF_ERROR(
        co_await clear_expiry(request, sandbox));  // One may have been set meanwhile.
    co_return no_content();
  }

  constexpr std::int64_t seconds_to_react = 60;
  if (end && !sandbox->record().expires_unix_ms)
    std::ignore =
        co_await expire(request, sandbox, std::max((*end - unix_ms()) / 1000, seconds_to_react));
  // To the SDKs, a conflict here means that it is paused.
  co_return error_response(stopped.error(), stopped.error().code == Code::conflict ? 500 : 0);
}

Answer connect(Request& request, SandboxPtr sandbox, LifecycleBody body) {
  const std::int64_t seconds = as_ttl(body.timeout.value_or(300));
  // A pause may be under way.
  if (sandbox->is_locked()) std::ignore = co_await has_left(sandbox);
  const bool was_paused = is_paused(sandbox);
  if (was_paused && body.memory == false) {
    CO_RETURN_IF_ERROR(co_await request.call(
        "sandbox_stop", {{"sandbox", sandbox->record().id}, {"memory", false}}));
  }
  if (was_paused) {
    CO_RETURN_IF_ERROR(co_await resume(request, sandbox, seconds));
  } else {
    CO_RETURN_IF_ERROR(expect_settled(*sandbox));
    CO_RETURN_IF_ERROR(co_await expire(request, sandbox, seconds, true));
  }
  const auto view = co_await handle_view(request, sandbox);
  if (!view) co_return view.error();
  co_return http::json_response(was_paused ? 201 : 200, *view);
}

Answer set_network(Request& request, SandboxPtr sandbox, LifecycleBody body) {
  const auto egress = egress_from(request.body, body.internet);
  if (!egress) co_return egress.error();
  const json::object arguments{{"sandbox", sandbox->record().id},
                               {"restriction", encode(egress->restriction)},
                               {"header_rules", encode(egress->header_rules)}};
  CO_RETURN_IF_ERROR(co_await request.call("sandbox_update", arguments));
  co_return no_content();
}

// So that callers who come together start the template's command only once.
struct Resuming {
  std::shared_ptr<Semaphore> turns = std::make_shared<Semaphore>();
};

}  // namespace

Task<Result<>> resume(Session session, SandboxPtr sandbox, std::int64_t timeout_seconds) {
  const auto turn = co_await sandbox->feature_state<Resuming>().turns->acquire();
  if (!is_paused(sandbox)) co_return Result<>();
  CO_RETURN_IF_ERROR(co_await session.call("sandbox_start", {{"sandbox", sandbox->record().id}}));
  if (!settings_of(sandbox->record())) co_return Result<>();
  CO_RETURN_IF_ERROR(co_await expire(session, sandbox, timeout_seconds));
  co_return co_await start_template_again(std::move(session), sandbox);
}

Routes lifecycle_routes() {
  const auto with = [](Action action) { return std::bind_front(&on_sandbox, action); };
  return {{"GET /sandboxes/*", with(&describe)},
          {"DELETE /sandboxes/*", with(&kill)},
          {"POST /sandboxes/*/timeout", with(&set_timeout)},
          {"POST /sandboxes/*/pause", with(&pause)},
          {"POST /sandboxes/*/connect", with(&connect)},
          {"POST /v2/sandboxes/*/connect", with(&connect)},
          {"PUT /sandboxes/*/network", with(&set_network)}};
}

}  // namespace paddock::e2b
