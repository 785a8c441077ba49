#include "base/codecs.h"
#include "frontends/e2b/network.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/sandbox_views.h"
#include "frontends/e2b/start_command.h"
#include "frontends/e2b/template_names.h"
#include "frontends/e2b/tokens.h"

namespace paddock::e2b {
namespace {

struct VolumeMount {
  std::string name;
  std::string path;

  static void describe(Fields<VolumeMount>& fields) {
    fields.required("name", &VolumeMount::name);
    fields.required("path", &VolumeMount::path);
  }
};

struct Ingress {
  std::optional<bool> public_traffic;
  std::string host_header;
  std::vector<std::int64_t> https_ports;

  static void describe(Fields<Ingress>& fields) {
    fields.optional("allowPublicTraffic", &Ingress::public_traffic);
    fields.optional("maskRequestHost", &Ingress::host_header).max_bytes(300);
    fields.optional("httpsPorts", &Ingress::https_ports);
  }
};

struct Switch {
  bool enabled = false;

  static void describe(Fields<Switch>& fields) { fields.optional("enabled", &Switch::enabled); }
};

struct NewSandboxBody {
  std::string template_id;
  std::optional<std::int64_t> timeout;
  StringMap metadata;
  StringMap variables;
  std::optional<bool> internet;
  Ingress ingress;
  bool auto_pause = false;
  bool auto_pause_memory = true;
  Switch auto_resume;
  std::vector<VolumeMount> mounts;

  static void describe(Fields<NewSandboxBody>& fields) {
    using Self = NewSandboxBody;
    fields.required("templateID", &Self::template_id).max_bytes(300);
    fields.optional("timeout", &Self::timeout).range(0, longest_timeout);
    fields.optional("metadata", &Self::metadata);
    fields.optional("envVars", &Self::variables);
    fields.optional("allow_internet_access", &Self::internet);
    fields.optional("network", &Self::ingress);
    fields.optional("autoPause", &Self::auto_pause);
    fields.optional("autoPauseMemory", &Self::auto_pause_memory);
    fields.optional("autoResume", &Self::auto_resume);
    fields.optional("volumeMounts", &Self::mounts);
  }
};

Result<> check(const NewSandboxBody& body, const json::value& whole) {
  if (!member(whole, "mcp").is_null())
    return not_offered("the MCP gateway in a sandbox",
                       "Paddock's own connections give an agent other MCP servers.");
  if (!member(whole, "iam").is_null())
    return not_offered("iam tokens", "A sandbox can fetch an ID token by itself.");
  if (body.auto_resume.enabled && (!body.auto_pause || !body.auto_pause_memory))
    return Error{Code::invalid_argument, "autoResume needs autoPause with memory", "Ask for that."};
  if (std::ranges::any_of(body.ingress.https_ports,
                          [](auto port) { return port < 1 || port > 65'535; }))
    return Error{Code::invalid_argument, "httpsPorts has a number that is no port",
                 "Give 1 to 65535."};
  if (std::ranges::any_of(body.ingress.host_header, [](unsigned char c) { return c <= ' '; }))
    return Error{Code::invalid_argument, "maskRequestHost is not a host",
                 "Write it like localhost:${PORT}."};
  return {};
}

Result<json::object> plan(const Request& request, std::int64_t default_timeout) {
  const auto body = decode<NewSandboxBody>(request.body);
  if (!body) return body.error();
  RETURN_IF_ERROR(check(*body, request.body));
  const auto egress = egress_from(member(request.body, "network"), body->internet);
  if (!egress) return egress.error();
  const auto source = find_template(request, body->template_id);
  if (!source) return source.error();

  const SandboxSettings settings{source->settings,
                                 source->id,
                                 as_ttl(body->timeout.value_or(default_timeout)),
                                 body->auto_resume.enabled,
                                 body->internet,
                                 body->ingress.public_traffic,
                                 body->ingress.host_header,
                                 body->ingress.https_ports};
  Strings volumes;
  for (const VolumeMount& mount : body->mounts) volumes.push_back(mount.name + ":" + mount.path);
  json::object arguments{
      {"image", source->image},
      {"profile", source->profile},
      {"cpus", encode(settings.cpus)},
      {"memory_bytes", encode(settings.memory_bytes)},
      {"disk_gb", encode(settings.disk_gb)},
      {"ttl_seconds", settings.timeout_seconds},
      {"idle_timeout_seconds", 0},  // Its processes count on running until the timeout.
      {"labels", encode(body->metadata)},
      {"env", encode(body->variables)},
      {"volumes", encode(volumes)},
      {"header_rules", encode(egress->header_rules)},
      {"annotations", {{settings_key, to_text(encode(settings))}}},
      {"idempotency_key", request.exchange.headers().find("Idempotency-Key").value_or("")},
      {"wait", true}};
  if (!egress->restriction.deny.empty() || !egress->restriction.except.empty())
    arguments["restriction"] = encode(egress->restriction);
  if (body->auto_pause)
    arguments["on_expiry"] =
        name_of(body->auto_pause_memory ? OnExpiry::stop : OnExpiry::stop_without_memory);
  return arguments;
}

// A volume begins as root's, and E2B's programs write to theirs as the user.
Task<Result<>> open_volumes_to_all(const Session& session, SandboxRecord record) {
  for (const Mount& mount : record.mounts) {
    if (mount.is_folder() || !mount.writable) continue;
    json::object folder{{"sandbox", record.id}, {"path", mount.target}, {"host", true}};
    const auto details = co_await session.call("file_describe", folder, {.quiet = true});
    if (!details) co_return details.error();
    if (number_in(*details, "uid") != 0 || number_in(*details, "mode") != 0755) continue;
    folder["mode"] = 0777;
    CO_RETURN_IF_ERROR(co_await session.call("file_permissions", folder));
  }
  co_return Result<>();
}

Task<Result<>> make_ready(const Session& session, SandboxPtr sandbox) {
  if (sandbox->setup.phase == wire::SetupPhase::failed)
    co_return Error{Code::internal, "the sandbox's set-up failed: " + sandbox->setup.problem,
                    "Mend the profile."};
  CO_RETURN_IF_ERROR(co_await open_volumes_to_all(session, sandbox->record()));
  co_return co_await start_template_again(session, sandbox);
}

Answer create(std::int64_t default_timeout, Request& request) {
  const std::int64_t began = unix_ms();
  auto arguments = plan(request, default_timeout);
  if (!arguments) co_return arguments.error();
  const auto made = co_await request.call("sandbox_create", std::move(*arguments));
  if (!made) co_return made.error();
  const auto sandbox = find_sandbox(request, text_in(*made, "id"));
  if (!sandbox) co_return sandbox.error();

  const bool is_repeat = (*sandbox)->record().created_unix_ms < began;
  const auto ready = is_repeat ? Result<>() : co_await make_ready(request, *sandbox);
  if (!ready) {
    std::ignore = co_await request.call("sandbox_delete", {{"sandbox", text_in(*made, "id")}});
    co_return ready.error();
  }
  const auto view = co_await handle_view(request, *sandbox);
  if (!view) co_return view.error();
  co_return http::json_response(201, *view);
}

struct ForkBody {
  std::int64_t count = 1;
  std::int64_t timeout = 15;

  static void describe(Fields<ForkBody>& fields) {
    fields.optional("count", &ForkBody::count).range(1, 100);
    fields.optional("timeout", &ForkBody::timeout).range(0, longest_timeout);
  }
};

Answer fork(Request& request) {
  const auto body = decode<ForkBody>(request.body);
  if (!body) co_return body.error();
  const auto parent = find_sandbox(request, request.parts[0]);
  if (!parent) co_return parent.error();
  if ((*parent)->record().status == Status::stopped)
    co_return Error{Code::conflict, "the sandbox is paused", "Connect to it first."};
  const json::object arguments{{"sandbox", (*parent)->record().id},
                               {"count", body->count},
                               {"ttl_seconds", as_ttl(body->timeout)}};
  const auto made = co_await request.call("sandbox_fork", arguments, {.stop = request.gone});
  if (!made) co_return made.error();

  json::array results;
  for (const auto& one : items_in(*made, "forks")) {
    const auto sandbox = find_sandbox(request, text_in(one, "id"));
    Result<json::object> view = sandbox ? Result<json::object>() : sandbox.error();
    if (sandbox) view = co_await handle_view(request, *sandbox);
    if (view) {
      results.push_back({{"sandbox", *view}});
    } else {
      const json::object error{{"code", http_status(view.error().code)},
                               {"message", view.error().text()}};
      results.push_back({{"error", error}});
    }
  }
  co_return http::json_response(201, results);
}

}  // namespace

Routes creation_routes() {
  return {{"POST /v2/sandboxes", std::bind_front(&create, 300)},
          {"POST /sandboxes", std::bind_front(&create, 15)},
          {"POST /sandboxes/*/fork", &fork}};
}

}  // namespace paddock::e2b
