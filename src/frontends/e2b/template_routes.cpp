#include <fmt/core.h>

#include "base/ids.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/sandbox_views.h"
#include "frontends/e2b/template_names.h"
#include "frontends/e2b/tokens.h"

// Snapshots, tags, and all else about templates but their builds.
namespace paddock::e2b {
namespace {

struct SnapshotBody {
  std::string name;
  std::optional<bool> memory;

  static void describe(Fields<SnapshotBody>& fields) {
    fields.optional("name", &SnapshotBody::name);
    fields.optional("memory", &SnapshotBody::memory);
  }
};

struct TagsBody {
  std::string target;
  std::string name;
  Strings tags;

  static void describe(Fields<TagsBody>& fields) {
    fields.optional("target", &TagsBody::target);
    fields.optional("name", &TagsBody::name);
    fields.required("tags", &TagsBody::tags).max_bytes(8 * kib);
  }
};

TemplateName name_in(const Request& request, std::string_view text) {
  return TemplateName::parse(text, request.caller.workspace);
}

Error no_template(std::string_view name) {
  return {Code::not_found, "template " + quote(name) + " not found", "Build it first."};
}

json::object snapshot_view(const Caller& caller, const std::string& image) {
  const TemplateName name = TemplateName::of_image(image);
  const std::string id = fmt::format("{}/{}:{}", caller.workspace, name.name, name.tag);
  return {{"snapshotID", id}, {"names", json::array{id}}};
}

// The images themselves are looked up, and this asks whether the caller may.
Task<Result<json::value>> expect_reading(const Session& session) {
  return session.call("image_list", {});
}

// Sandboxes that were made from it keep its files.
Task<Result<json::value>> remove_image(const Session& session, const std::string& name) {
  return session.call("image_delete", {{"image", name}, {"force", true}});
}

Answer create_snapshot(Request& request) {
  const auto body = decode<SnapshotBody>(request.body);
  if (!body) co_return body.error();
  const auto sandbox = find_sandbox(request, request.parts[0]);
  if (!sandbox) co_return sandbox.error();
  const SandboxRecord record = (*sandbox)->record();
  TemplateSettings settings = settings_of(record).value_or(SandboxSettings{});
  settings.cpus = cpu_count(record.limits);
  settings.memory_bytes = record.limits.memory_bytes;
  settings.build_id = random_text(20);
  settings.snapshot_of = record.id;

  const std::string image =
      body->name.empty() ? "snapshot-" + random_text(16) : name_in(request, body->name).image();
  const bool has_memory = request.services.sandboxes.capabilities_of(record).keeps_memory &&
                          (record.status == Status::running || record.memory);
  const json::object arguments{{"sandbox", record.id},
                               {"image", image},
                               {"memory", body->memory.value_or(has_memory)},
                               {"labels", {{settings_key, to_text(encode(settings))}}}};
  CO_RETURN_IF_ERROR(co_await request.call("image_save", arguments));
  co_return http::json_response(201, snapshot_view(request.caller, image));
}

Answer list_snapshots(Request& request) {
  CO_RETURN_IF_ERROR(co_await expect_reading(request));
  const std::string source = request.parameter("sandboxID");
  const TemplateName wanted = name_in(request, request.parameter("name"));
  std::vector<Listed> all;
  for (const ImageRecord& image : request.services.sandboxes.images.list(request.caller)) {
    const std::string of = settings_of(image).snapshot_of;
    const TemplateName name = TemplateName::of_image(image.name);
    // The sandbox may be gone, but its id for E2B begins with what follows sbx_.
    if (!of.starts_with("sbx_") || (!source.empty() && !source.starts_with(of.substr(4))) ||
        (!wanted.name.empty() && wanted.name != name.name) ||
        (!wanted.tag.empty() && wanted.tag != name.tag))
      continue;
    all.push_back({fmt::format("{:015} {}", image.created_unix_ms, image.name),
                   snapshot_view(request.caller, image.name)});
  }
  co_return page_of(std::move(all), request.exchange.target(), Order::descending);
}

Answer remove_template(Request& request) {
  const TemplateName wanted = name_in(request, request.parts[0]);
  auto images = images_of_template(request, wanted.name);
  if (!wanted.tag.empty())
    std::erase_if(images, [&](const ImageRecord& image) { return image.name != wanted.image(); });
  if (images.empty()) co_return no_template(request.parts[0]);
  for (const ImageRecord& image : images)
    CO_RETURN_IF_ERROR(co_await remove_image(request, image.name));
  co_return no_content();
}

Answer find_alias(Request& request) {
  CO_RETURN_IF_ERROR(co_await expect_reading(request));
  const TemplateName wanted = name_in(request, request.parts[0]);
  if (!find_template(request, request.parts[0]) &&
      (!wanted.tag.empty() || images_of_template(request, wanted.name).empty()))
    co_return no_template(request.parts[0]);
  co_return http::json_response(200, {{"templateID", wanted.name}, {"public", false}});
}

Answer assign_tags(Request& request) {
  const auto body = decode<TagsBody>(request.body);
  if (!body) co_return body.error();
  const auto target = find_template(request, body->target);
  if (!target) co_return target.error();
  Strings tags;
  for (const auto& text : body->tags) {
    auto tag = tag_in(text);
    if (!tag) co_return tag.error();
    tags.push_back(std::move(*tag));
  }
  for (const auto& tag : tags) {
    CO_RETURN_IF_ERROR(co_await request.call(
        "image_tag", {{"image", target->image}, {"name", TemplateName{target->id, tag}.image()}}));
  }
  co_return http::json_response(201,
                                {{"buildID", target->settings.build_id}, {"tags", encode(tags)}});
}

Answer remove_tags(Request& request) {
  const auto body = decode<TagsBody>(request.body);
  if (!body) co_return body.error();
  const std::string name = name_in(request, body->name).name;
  const auto images = images_of_template(request, name);
  if (images.empty()) co_return no_template(body->name);
  for (const auto& text : body->tags) {
    const auto tag = tag_in(text);
    if (!tag) co_return tag.error();
    const std::string image = TemplateName{name, *tag}.image();
    if (std::ranges::count(images, image, &ImageRecord::name) > 0)
      CO_RETURN_IF_ERROR(co_await remove_image(request, image));
  }
  co_return no_content();
}

Answer list_tags(Request& request) {
  CO_RETURN_IF_ERROR(co_await expect_reading(request));
  json::array tags;
  for (const ImageRecord& image :
       images_of_template(request, name_in(request, request.parts[0]).name)) {
    tags.push_back({{"tag", TemplateName::of_image(image.name).tag},
                    {"buildID", settings_of(image).build_id},
                    {"createdAt", format_exact_time(image.created_unix_ms)}});
  }
  if (tags.empty()) co_return no_template(request.parts[0]);
  co_return http::json_response(200, tags);
}

}  // namespace

Routes template_routes() {
  return {{"POST /sandboxes/*/snapshots", &create_snapshot},
          {"GET /snapshots", &list_snapshots},
          {"GET /templates/aliases/*", &find_alias},
          {"POST /templates/tags", &assign_tags},
          {"DELETE /templates/tags", &remove_tags},
          {"DELETE /templates/*", &remove_template},
          {"GET /templates/*/tags", &list_tags}};
}

}  // namespace paddock::e2b
