#include "frontends/e2b/builds.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "builtin_images/image_name.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/template_names.h"

namespace paddock::e2b {
namespace {

constexpr std::ptrdiff_t max_builds = 200;  // In a workspace.
constexpr std::size_t max_steps = 1000;
constexpr std::int64_t entries_in_a_status = 1000;
constexpr auto time_to_start_in = 2h;

struct BuildBody {
  std::string name;
  Strings tags;
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> free_disk_mib;

  static void describe(Fields<BuildBody>& fields) {
    fields.required("name", &BuildBody::name).max_bytes(200);
    fields.optional("tags", &BuildBody::tags).max_bytes(8 * kib);
    fields.optional("cpuCount", &BuildBody::cpus).range(1, highest_limits.cpu_millis / 1000);
    fields.optional("memoryMB", &BuildBody::memory_mib)
        .range(128, highest_limits.memory_bytes / mib);
    fields.optional("minFreeDiskMb", &BuildBody::free_disk_mib)
        .range(0, highest_limits.disk_bytes / mib);
  }
};

// The build's last step would be refused, so its first is.
Result<> expect_may_build(const Caller& caller) {
  const Scope needed = operation_named("image_save").info.scope;
  if (caller.scope >= needed) return {};
  return Error{Code::denied,
               fmt::format("a build needs the scope {}, and yours is {}", scope_name(needed),
                           scope_name(caller.scope)),
               "Ask an administrator."};
}

Result<TemplateBuild> plan(const Request& request) {
  const auto body = decode<BuildBody>(request.body);
  if (!body) return body.error();
  const TemplateName name = TemplateName::parse(body->name, request.caller.workspace);
  TemplateBuild build{request.caller, name.name};
  Strings texts = body->tags;
  if (!name.tag.empty()) texts.insert(texts.begin(), name.tag);
  if (texts.empty()) texts.emplace_back(default_tag);
  for (const auto& text : texts) {
    auto tag = tag_in(text);
    if (!tag) return tag.error();
    RETURN_IF_ERROR(image_name(TemplateName{name.name, *tag}.image()));
    if (std::ranges::count(build.tags, *tag) == 0) build.tags.push_back(std::move(*tag));
  }
  build.settings.build_id = random_text(20);
  build.settings.cpus = body->cpus;
  if (body->memory_mib) build.settings.memory_bytes = *body->memory_mib * mib;
  // A sandbox's limit counts from its image, so all of it is free at first.
  const std::int64_t free_bytes = body->free_disk_mib.value_or(0) * mib;
  if (free_bytes >
      profile_of(request.services.sandboxes.profiles, default_profile).limits.disk_bytes)
    build.settings.disk_gb = (free_bytes + gb - 1) / gb;
  build.kept_until = after(time_to_start_in);
  return build;
}

}  // namespace

Result<> Builds::make_room_in(const std::string& workspace) {
  std::vector<std::shared_ptr<TemplateBuild>> own;
  for (const auto& entry : by_id_) {
    if (entry.second->caller.workspace == workspace) own.push_back(entry.second);
  }
  if (std::ssize(own) < max_builds) return {};
  const auto oldest = std::ranges::min(own, {}, &TemplateBuild::kept_until);
  if (oldest->status == BuildStatus::building)
    return Error{Code::exhausted, "a workspace runs at most 200 builds at once",
                 "Wait for one to end."};
  by_id_.erase(oldest->settings.build_id);
  return {};
}

Result<std::shared_ptr<TemplateBuild>> Builds::find(const Request& request) const {
  const auto found = by_id_.find(request.parts[1]);
  if (found != by_id_.end() &&
      request.caller.reaches(found->second->caller.workspace, found->second->caller.person))
    return found->second;
  return Error{Code::not_found, "there is no build " + quote(request.parts[1]),
               "The gateway forgets one an hour after its end, and when it restarts."};
}

Answer Builds::request_build(Request& request) {
  CO_RETURN_IF_ERROR(expect_may_build(request.caller));
  const auto build = plan(request);
  if (!build) co_return build.error();
  CO_RETURN_IF_ERROR(make_room_in(request.caller.workspace));
  by_id_[build->settings.build_id] = std::make_shared<TemplateBuild>(*build);
  co_return http::json_response(
      202, {{"templateID", build->name},
            {"buildID", build->settings.build_id},
            {"public", false},
            {"names", json::array{request.caller.workspace + "/" + build->name}},
            {"aliases", json::array{build->name}},
            {"tags", encode(build->tags)}});
}

Answer Builds::link_for_upload(Request& request) {
  CO_RETURN_IF_ERROR(expect_may_build(request.caller));
  const std::string& hash = request.parts[1];
  if (hash.size() > 128)
    co_return Error{Code::invalid_argument, "that is not a hash", "Give a SHA-256."};
  co_return http::json_response(
      201, {{"present", uploads.find(request.caller, hash) != nullptr},
            {"url", request.origin.text() + uploads.path_for(request.caller, hash)}});
}

Answer Builds::start(Request& request) {
  CO_RETURN_IF_ERROR(expect_may_build(request.caller));
  const auto build = find(request);
  if (!build) co_return build.error();
  auto recipe = decode<BuildRecipe>(request.body);
  if (!recipe) co_return recipe.error();
  if (!member(request.body, "fromImageRegistry").is_null())
    co_return not_offered(
        "a registry's credentials in a build",
        "Sign in with `docker login`, bring the image in with `paddock image pull`, "
        "and leave them out.");
  if (recipe->from_image.empty() == recipe->from_template.empty() ||
      recipe->steps.size() > max_steps)
    co_return Error{
        Code::invalid_argument, "a build has fromImage or fromTemplate, and up to 1,000 steps", {}};
  if ((*build)->status != BuildStatus::waiting)
    co_return Error{Code::conflict, "that build has been started already", "Request another."};

  for (BuildStep& step : recipe->steps) step.files = uploads.find(request.caller, step.files_hash);
  (*build)->caller = request.caller;
  (*build)->status = BuildStatus::building;
  (*build)->kept_until = never;
  spawn(run_build(request.services, *build, std::move(*recipe)));
  co_return http::Response{202};
}

Answer Builds::status(Request& request) {
  const auto offset = number_parameter(request.exchange.target(), "logsOffset");
  if (!offset) co_return offset.error();
  const auto found = find(request);
  if (!found) co_return found.error();
  const TemplateBuild& build = **found;
  const std::int64_t first = std::min(offset->value_or(0), std::ssize(build.log));
  const std::int64_t last = std::min(first + entries_in_a_status, std::ssize(build.log));
  json::object view{
      {"templateID", build.name},
      {"buildID", build.settings.build_id},
      {"status", name_of(build.status)},
      {"logs", json::array()},
      {"logEntries", json::array(build.log.begin() + first, build.log.begin() + last)}};
  if (build.status == BuildStatus::error)
    view["reason"] = {{"message", build.failure}, {"step", build.step}};
  co_return http::json_response(200, view);
}

Routes Builds::routes() {
  return {{"POST /v3/templates", std::bind_front(&Builds::request_build, this)},
          {"GET /templates/*/files/*", std::bind_front(&Builds::link_for_upload, this)},
          {"POST /v2/templates/*/builds/*", std::bind_front(&Builds::start, this)},
          {"GET /templates/*/builds/*/status", std::bind_front(&Builds::status, this)}};
}

Task<> Builds::forget_old() {
  for (;; co_await sleep_for(10s)) {
    uploads.forget_old();
    std::erase_if(by_id_,
                  [](const auto& entry) { return Clock::now() > entry.second->kept_until; });
  }
}

}  // namespace paddock::e2b
