#include "frontends/e2b/volumes.h"

#include <fmt/core.h>

#include <filesystem>

#include "frontends/e2b/file_transfers.h"
#include "frontends/e2b/file_views.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/settings.h"

namespace paddock::e2b {
namespace {

constexpr auto helper_kind = "volume";
constexpr std::string_view mount_point = "/volume";
constexpr Milliseconds idle_limit = 10s;
// The id of E2B's user, who is to own what is written.
constexpr std::int64_t usual_id = 1000;

std::string token_purpose(std::string_view name) { return fmt::format("e2b-volume:{}", name); }

bool is_volume_helper(const SandboxRecord& record) {
  const auto found = record.own.annotations.find(helper_key);
  return found != record.own.annotations.end() && found->second == helper_kind &&
         !record.mounts.empty();
}

bool serves(const SandboxRecord& record, std::string_view volume) {
  return is_volume_helper(record) && std::ranges::any_of(record.mounts, [&](const Mount& mount) {
           return mount.source == volume && mount.target == mount_point;
         });
}

Task<> remove_helper(const Services& services, SandboxPtr helper) {
  const Session owner = owner_of(services, helper->record());
  std::ignore = co_await owner.call("sandbox_delete", {{"sandbox", helper->record().id}});
}

Task<Result<SandboxPtr>> helper_for(const Session& session, VolumeRecord volume) {
  const Registry& registry = session.services.sandboxes.registry;
  for (const SandboxPtr& sandbox : registry.all()) {
    const SandboxRecord& record = sandbox->record();
    if (record.workspace == session.caller.workspace && record.owner == session.caller.person &&
        serves(record, volume.name) && !sandbox->deleting)
      co_return sandbox;
  }
  const json::object arguments{
      {"image", "base"},
      {"host", volume.host},
      {"volumes", json::array{fmt::format("{}:{}", volume.name, mount_point)}},
      {"labels", {{"e2b-volume", volume.name}}},
      {"annotations", {{helper_key, helper_kind}}},
      {"ttl_seconds", 86'400},  // For when its owner is removed meanwhile.
      {"idempotency_key", token_purpose(volume.name)}};
  const auto made = co_await session.call("sandbox_create", arguments);
  if (!made) co_return made.error();
  co_return registry.find(session.caller, text_in(*made, "id"));
}

struct Creation {
  std::int64_t uid = usual_id;
  std::int64_t gid = usual_id;
  std::optional<std::int64_t> mode;
  bool force = false;
  std::int64_t depth = 1;

  static void describe(Fields<Creation>& fields) {
    fields.optional("uid", &Creation::uid).range(0, UINT16_MAX);
    fields.optional("gid", &Creation::gid).range(0, UINT16_MAX);
    fields.optional("mode", &Creation::mode).range(0, 0777);
    fields.optional("force", &Creation::force);
    fields.optional("depth", &Creation::depth).range(1, UINT32_MAX);
  }
};

class ContentRequest {
 public:
  ContentRequest(Session session, http::Exchange& exchange, std::string helper, Creation options)
      : session_(std::move(session)),
        exchange_(exchange),
        helper_(std::move(helper)),
        options_(options),
        path_(clean_path(fmt::format("{}{}", mount_point,
                                     clean_path("/" + exchange.target().parameter("path"))))) {}

  // It fails only while nothing has been answered.
  Task<Result<>> serve() {
    const std::string route = exchange_.method() + " " + exchange_.target().segments[2];
    if (route == "GET file") co_return co_await send_file(session_, exchange_, on(path_));
    auto answering = answer(route);
    auto response = co_await std::move(answering);
    if (!response) co_return response.error();
    co_await exchange_.respond(std::move(*response));
    co_return Result<>();
  }

 private:
  Answer answer(const std::string& route) {
    if (route == "PUT file") return write_file();
    if (route == "GET dir") return list();
    if (route == "POST dir") return make_folder();
    if (route == "GET path") return describe(200);
    if (route == "PATCH path") return set_permissions();
    if (route == "DELETE path") return remove();
    return wire::ready<Result<http::Response>>(not_offered("that route of a volume", {}));
  }

  [[nodiscard]] json::object on(const std::string& path) const {
    return {{"sandbox", helper_}, {"path", path}, {"host", true}};
  }

  [[nodiscard]] json::object creating() const {
    json::object arguments = on(path_);
    arguments["owner"] = fmt::format("{}:{}", options_.uid, options_.gid);
    return arguments;
  }

  static json::object view_of(const json::value& details) {
    return volume_entry_view(decode<wire::FileDetails>(details).value_or(wire::FileDetails{}),
                             mount_point);
  }

  Answer describe(int status) {
    const auto details = co_await session_.call("file_describe", on(path_));
    if (!details) co_return details.error();
    co_return http::json_response(status, view_of(*details));
  }

  Answer list() {
    json::object arguments = on(path_);
    arguments["depth"] = options_.depth;
    const auto listed = co_await session_.call("file_describe", std::move(arguments));
    if (!listed) co_return listed.error();
    json::array entries;
    for (const auto& entry : items_in(*listed, "entries")) entries.push_back(view_of(entry));
    co_return http::json_response(200, entries);
  }

  Task<Result<>> expect_place_unless_forced() {
    if (options_.force) co_return Result<>();
    const std::string parent = std::filesystem::path(path_).parent_path();
    CO_RETURN_IF_ERROR(co_await session_.call("file_describe", on(parent), {.quiet = true}));
    if (!co_await session_.call("file_describe", on(path_), {.quiet = true})) co_return Result<>();
    co_return Error{Code::conflict, exchange_.target().parameter("path") + " already exists",
                    "Set force."};
  }

  Answer write_file() {
    CO_RETURN_IF_ERROR(co_await expect_place_unless_forced());
    json::object arguments = creating();
    arguments["mode"] = encode(options_.mode);
    const Observer observer{.body = std::bind_front(&http::Exchange::read_some, &exchange_)};
    CO_RETURN_IF_ERROR(co_await session_.call("content_put", std::move(arguments), observer));
    co_return co_await describe(201);
  }

  Answer make_folder() {
    CO_RETURN_IF_ERROR(co_await expect_place_unless_forced());
    json::object arguments = creating();
    arguments["mode"] = encode(options_.mode);
    const auto made = co_await session_.call("folder_make", std::move(arguments));
    if (!made && made.error().code != Code::conflict) co_return made.error();
    co_return co_await describe(201);
  }

  Answer set_permissions() {
    const auto body = co_await read_json(exchange_);
    if (!body) co_return body.error();
    json::object arguments = on(path_);
    for (const char* key : {"uid", "gid", "mode"}) arguments[key] = member(*body, key);
    CO_RETURN_IF_ERROR(co_await session_.call("file_permissions", std::move(arguments)));
    co_return co_await describe(200);
  }

  Answer remove() {
    if (path_ == mount_point)
      co_return Error{Code::invalid_argument, "a volume's root cannot be removed",
                      "Name what is in it."};
    CO_RETURN_IF_ERROR(co_await session_.call("file_delete", on(path_)));
    co_return no_content();
  }

  Session session_;
  http::Exchange& exchange_;
  std::string helper_;
  Creation options_;
  std::string path_;
};

Task<Result<>> answer(const Services& services, http::Exchange& exchange) {
  const Strings& path = exchange.target().segments;
  if (path.size() != 3) co_return not_offered("that route of a volume", {});
  const Names words = split(exchange.headers().find("Authorization").value_or(""), ' ');
  const auto claims =
      services.signer.verify(token_purpose(path[1]), words.size() == 2 ? words[1] : "", unix_ms());
  if (!claims)
    co_return Error{Code::unauthenticated, "the token is missing, or is not this volume's",
                    "Connect to the volume again."};
  const auto caller = services.accounts.caller_in(*claims);
  if (!caller) co_return caller.error();
  const auto volume = services.sandboxes.volumes.records().get(caller->workspace, path[1]);
  if (!volume || volume->created_unix_ms != number_in(*claims, "created"))
    co_return Error{Code::not_found, "the volume " + quote(path[1]) + " was deleted", {}};

  json::object query;
  for (const auto& [name, value] : exchange.target().query) query[name] = value;
  const auto options = decode<Creation>(query);
  if (!options) co_return options.error();
  const Session session{services, *caller};
  const auto helper = co_await helper_for(session, *volume);
  if (!helper) co_return helper.error();
  const SandboxHandle in_use(*helper);
  ContentRequest request(session, exchange, (*helper)->record().id, *options);
  co_return co_await request.serve();
}

}  // namespace

std::string volume_token(const Session& session, const VolumeRecord& volume) {
  json::object claims = session.services.accounts.claims_of(session.caller);
  claims["created"] = volume.created_unix_ms;
  return session.services.signer.sign(token_purpose(volume.name), std::move(claims), INT64_MAX);
}

Task<> serve_volume_content(const Services& services, http::Exchange& exchange) {
  if (const auto answered = co_await answer(services, exchange); !answered)
    co_await exchange.respond(error_response(answered.error()));
}

Task<> remove_helpers_of(const Services& services, std::string workspace, std::string volume) {
  for (const SandboxPtr& sandbox : services.sandboxes.volumes.users_of(workspace, volume)) {
    if (serves(sandbox->record(), volume)) co_await remove_helper(services, sandbox);
  }
}

Task<> remove_idle_volume_helpers(const Services& services) {
  for (;; co_await sleep_for(idle_limit / 2)) {
    for (const SandboxPtr& sandbox : services.sandboxes.registry.all()) {
      if (is_volume_helper(sandbox->record()) && sandbox->open_handles == 0 &&
          unix_ms() - sandbox->used_unix_ms > idle_limit.count())
        co_await remove_helper(services, sandbox);
    }
  }
}

}  // namespace paddock::e2b
