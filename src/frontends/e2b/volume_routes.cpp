#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/volumes.h"

// A volume's id is its name.
namespace paddock::e2b {
namespace {

Result<http::Response> volume_with_token(const Request& request, const std::string& name,
                                         int status) {
  const auto volume =
      request.services.sandboxes.volumes.records().get(request.caller.workspace, name);
  if (!volume) return volume.error();
  return http::json_response(
      status, {{"volumeID", name}, {"name", name}, {"token", volume_token(request, *volume)}});
}

Answer create_volume(Request& request) {
  const Profile& profile = profile_of(request.services.sandboxes.profiles, default_profile);
  const json::object arguments{{"name", member(request.body, "name")}, {"host", profile.host}};
  CO_RETURN_IF_ERROR(co_await request.call("volume_create", arguments));
  co_return volume_with_token(request, text_in(request.body, "name"), 201);
}

Answer list_volumes(Request& request) {
  const auto listed = co_await request.call("volume_list", {});
  if (!listed) co_return listed.error();
  json::array volumes;
  for (const auto& volume : items_in(*listed, "volumes"))
    volumes.push_back({{"volumeID", member(volume, "name")}, {"name", member(volume, "name")}});
  co_return http::json_response(200, volumes);
}

Answer describe_volume(Request& request) {
  CO_RETURN_IF_ERROR(co_await request.call("volume_list", {}));
  co_return volume_with_token(request, request.parts[0], 200);
}

Answer remove_volume(Request& request) {
  if (request.caller.scope >= operation_named("volume_delete").info.scope)
    co_await remove_helpers_of(request.services, request.caller.workspace, request.parts[0]);
  CO_RETURN_IF_ERROR(co_await request.call("volume_delete", {{"name", request.parts[0]}}));
  co_return no_content();
}

}  // namespace

Routes volume_routes() {
  return {{"POST /volumes", &create_volume},
          {"GET /volumes", &list_volumes},
          {"GET /volumes/*", &describe_volume},
          {"DELETE /volumes/*", &remove_volume}};
}

}  // namespace paddock::e2b
