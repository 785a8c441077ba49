#include "features/images/image_handlers.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/images.h"
#include "base/log.h"
#include "builtin_images/recipes.h"
#include "features/images/image_making.h"
#include "features/images/project_build.h"
#include "sandboxes/placement.h"

namespace paddock {
namespace {

constexpr std::size_t max_layers = 256;

constexpr std::size_t max_steps = 1000;

ImageRecord built_in(std::string_view name, Image image) {
  return {.name = std::string(name), .source = "built in", .image = std::move(image)};
}

// One at a time, so that a build which someone waits for has at most one of these ahead of it.
Task<> build_unattended(Host& host, std::shared_ptr<Semaphore> turns, std::string name,
                        bool again) {
  const auto turn = co_await turns->acquire();
  if (const auto built = co_await host.build_image(name, again, {}); !built)
    log("{}", built.error().text());
}

class ImageHandlers {
 public:
  ImageHandlers(Sandboxes& sandboxes, Builders& builders)
      : sandboxes_(sandboxes), builders_(builders) {}

  Task<Result<api::ListImages::Reply>> run(Call& call, api::ListImages /*args*/) const {
    api::ListImages::Reply reply;
    for (const auto name : recipe_names()) {
      if (sandboxes_.images.find(call.caller, name) != nullptr) continue;
      const auto image = co_await sandboxes_.hosts.local().find_image(std::string(name));
      if (!image) co_return image.error();
      reply.images.push_back(image_view(call, built_in(name, image->value_or(Image{}))));
    }
    for (const auto& record : sandboxes_.images.list(call.caller))
      reply.images.push_back(image_view(call, record));
    for (const auto& record : own_templates(call.caller))
      reply.images.push_back(image_view(call, record));
    co_return reply;
  }

  Task<Result<api::ImageView>> run(Call& call, api::SaveImage args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    args.source = "saved from " + handle->sandbox()->record().name;
    co_return image_view(call,
                         co_await save_image(sandboxes_, call.caller, handle->sandbox(), args,
                                             args.memory ? Keep::memory : Keep::files, call.stop));
  }

  Task<Result<api::ImageView>> run(Call& call, api::ImportImage args) const {
    if (args.layer_bytes.empty() || args.layer_bytes.size() > max_layers ||
        std::ranges::min(args.layer_bytes) < 0) {
      co_return Error{
          Code::invalid_argument,
          fmt::format("an image has 1 to {} layers, none of a negative size", max_layers),
          "Check layer_bytes."};
    }
    if (args.source.empty()) args.source = "imported";
    co_return image_view(
        call, co_await import_image(sandboxes_, call.caller, {args.layer_bytes, call.body}, args,
                                    call.stop));
  }

  Task<Result<api::ImageView>> run(Call& call, api::BuildImage args) const {
    if (args.steps.size() > max_steps || (args.base.empty() && !args.steps.empty())) {
      co_return Error{Code::invalid_argument,
                      fmt::format("a build has a base and up to {} steps", max_steps),
                      "Mend the recipe."};
    }
    if (!args.base.empty()) {
      args.source = "built on " + args.base;
      co_return image_view(call, co_await build_image(sandboxes_, call.caller, args, args,
                                                      call.stop, call.on_event));
    }
    if (args.force && !expect_gateway_admin(call.caller)) {
      co_return Error{Code::denied, "a built-in image serves every workspace",
                      "Ask an administrator to build it again."};
    }
    if (args.background && find_recipe(args.name) != nullptr) {
      spawn(build_unattended(sandboxes_.hosts.local(), unattended_, args.name, args.force));
      co_return image_view(call, built_in(args.name, {}));
    }
    const auto image =
        co_await sandboxes_.hosts.local().build_image(args.name, args.force, call.on_event);
    if (!image) co_return image.error();
    co_return image_view(call, built_in(args.name, *image));
  }

  Task<Result<api::BuildProject::Reply>> run(Call& call, api::BuildProject args) const {
    auto built = co_await build_project(sandboxes_, builders_, call, std::move(args));
    if (!built) co_return built.error();
    co_return api::BuildProject::Reply{image_view(call, built->image), std::move(built->plan)};
  }

  Task<Result<api::PruneBuilds::Reply>> run(Call& call, api::PruneBuilds /*args*/) const {
    const auto freed = co_await builders_.prune(call.caller);
    if (!freed) co_return freed.error();
    co_return api::PruneBuilds::Reply{*freed};
  }

  Task<Result<Empty>> run(Call& call, api::ExportImage args) const {
    const auto found = co_await find_image(
        sandboxes_, {.workspace = call.caller.workspace, .image_name = args.image});
    if (!found) co_return found.error();
    const std::optional<Image>& image = *found;
    if (!image)
      co_return Error{Code::conflict, args.image + " is not built yet",
                      "Run `paddock image build " + args.image + "`."};
    CO_RETURN_IF_ERROR(
        co_await export_image(sandboxes_, call.caller, *image, call.on_event, call.stop));
    co_return Empty{};
  }

  Task<Result<api::ImageView>> run(Call& call, api::TagImage args) const {
    const ImageRecord* record = sandboxes_.images.find(call.caller, args.image);
    if (record == nullptr) co_return sandboxes_.images.no_such(call.caller, args.image);
    co_return image_view(call, co_await tag_image(sandboxes_, call.caller, *record, args.name));
  }

  Task<Result<api::ImageView>> run(Call& call, api::DeleteImage args) const {
    const ImageRecord* record = sandboxes_.images.find(call.caller, args.image);
    const auto templates = own_templates(call.caller);
    for (const ImageRecord& one : templates) {
      if (record == nullptr && (one.name == args.image || one.image.id == args.image))
        record = &one;
    }
    if (record == nullptr && find_recipe(args.image) != nullptr) {
      co_return Error{Code::conflict, args.image + " is built in, and shared by every workspace",
                      "Only your own images can be removed."};
    }
    if (record == nullptr) co_return sandboxes_.images.no_such(call.caller, args.image);
    const api::ImageView view = image_view(call, *record);
    if (const auto users = users_of(call, view.id); !users.empty() && !args.force) {
      co_return Error{
          Code::conflict,
          fmt::format("{} is in use by {}{}", view.name,
                      sandboxes_.registry.find(call.caller, users[0]->record().id)
                          ? users[0]->record().name
                          : "another person's sandbox",
                      users.size() > 1 ? fmt::format(" and {} more", users.size() - 1) : ""),
          "Delete its sandboxes first."};
    }
    CO_RETURN_IF_ERROR(co_await sandboxes_.images.remove(view.id));
    co_return view;
  }

 private:
  std::vector<ImageRecord> own_templates(const Caller& caller) const {
    auto records = sandboxes_.images.templates_in(caller.workspace);
    std::erase_if(records,
                  [&](const auto& one) { return !caller.reaches(one.workspace, one.owner); });
    return records;
  }

  std::vector<SandboxPtr> users_of(const Call& call, const std::string& id) const {
    auto users = sandboxes_.registry.all();
    std::erase_if(users, [&](const SandboxPtr& sandbox) {
      return sandbox->record().workspace != call.caller.workspace || id.empty() ||
             sandbox->record().image.id != id;
    });
    return users;
  }

  api::ImageView image_view(const Call& call, const ImageRecord& record) const {
    return {record.name,
            record.image.id,
            record.source,
            record.size,
            record.created_unix_ms == 0 ? "" : format_time(record.created_unix_ms),
            record.image.environment,
            std::ssize(users_of(call, record.image.id)),
            record.image.user,
            record.image.workdir,
            record.processes.has_value(),
            record.labels};
  }

  Result<api::ImageView> image_view(const Call& call, const Result<ImageRecord>& record) const {
    if (!record) return record.error();
    return image_view(call, *record);
  }

  Sandboxes& sandboxes_;
  Builders& builders_;
  std::shared_ptr<Semaphore> unattended_ = std::make_shared<Semaphore>();
};

}  // namespace

void register_image_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Builders& builders) {
  dispatcher.add(api::ImageOperations{}, ImageHandlers(sandboxes, builders));
}

}  // namespace paddock
