#include <fmt/core.h>

#include <algorithm>

#include "images/recipes.h"
#include "operations/catalog.h"
#include "sandboxes/image_making.h"
#include "sandboxes/placement.h"

namespace paddock {
namespace {

constexpr std::size_t max_layers = 256;
constexpr std::size_t max_steps = 1000;

struct ImageView {
  std::string name;
  std::string id;
  std::string source;
  std::string size;
  std::string created_at;
  StringMap environment;
  std::int64_t sandboxes = 0;

  static void describe(Fields<ImageView>& fields) {
    fields.required("name", &ImageView::name, "Unique in the workspace.");
    fields.optional("id", &ImageView::id,
                    "Its img_ id. A built-in image has none until it is built.");
    fields.required("source", &ImageView::source, "Where it came from.");
    fields.optional("size", &ImageView::size, "The size that it fixes.");
    fields.optional("created_at", &ImageView::created_at, "In RFC 3339.");
    fields.required("environment", &ImageView::environment,
                    "The variables that commands start with.");
    fields.required("sandboxes", &ImageView::sandboxes,
                    "How many of the workspace's sandboxes were made from it.");
  }
};

std::vector<SandboxPtr> users_of(const Call& call, const std::string& id) {
  auto users = call.sandboxes.registry.all();
  std::erase_if(users, [&](const SandboxPtr& sandbox) {
    return sandbox->record.workspace != call.caller.workspace || id.empty() ||
           sandbox->record.image.id != id;
  });
  return users;
}

ImageView view_of(const Call& call, const ImageRecord& record) {
  return {record.name,
          record.image.id,
          record.source,
          record.size,
          record.created_unix_ms == 0 ? "" : format_time(record.created_unix_ms),
          record.image.environment,
          std::ssize(users_of(call, record.image.id))};
}

Result<ImageView> view_of(const Call& call, const Result<ImageRecord>& record) {
  if (!record) return record.error();
  return view_of(call, *record);
}

ImageRecord built_in(std::string_view name, Image image) {
  return {.name = std::string(name), .source = "built in", .image = std::move(image)};
}

template <class Arguments>
void describe_new_image(Fields<Arguments>& fields) {
  fields
      .required("image", &NewImage::name,
                "The image's name. An earlier one of that name is replaced.")
      .max_bytes(200);
  fields.optional("size", &NewImage::size, "A size that every sandbox of it has.");
  fields.optional("env", &NewImage::environment, "Variables for every command.")
      .max_bytes(200 * kib);
}

struct ListImages {
  static constexpr OperationInfo info{
      .name = "image_list",
      .summary = "List the built-in images and the workspace's own.",
      .route = "GET /v1/images",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<ImageView> images;

    static void describe(Fields<Reply>& fields) {
      fields.required("images", &Reply::images, "Each as image_save gives it.");
    }
  };

  static void describe(Fields<ListImages>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, ListImages /*args*/) {
    Reply reply;
    for (const auto name : recipe_names()) {
      const auto image = co_await call.sandboxes.hosts.local().find_image(std::string(name));
      if (!image) co_return image.error();
      reply.images.push_back(view_of(call, built_in(name, image->value_or(Image{}))));
    }
    for (const auto& record : call.sandboxes.images.list(call.caller))
      reply.images.push_back(view_of(call, record));
    co_return reply;
  }
};

struct SaveImage : InSandbox, NewImage {
  static constexpr OperationInfo info{
      .name = "image_save",
      .summary = "Keep a sandbox's disk, with its workspace, as an image.",
      .route = "POST /v1/sandboxes/{sandbox}/save",
      .effect = Effect::changes,
      .scope = Scope::full};
  using Reply = ImageView;

  static void describe(Fields<SaveImage>& fields) {
    InSandbox::describe(fields);
    describe_new_image(fields);
  }

  static Task<Result<Reply>> run(Call& call, SaveImage args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    args.source = "saved from " + visit->sandbox()->record.name;
    co_return view_of(
        call, co_await save_image(call.sandboxes, call.caller, visit->sandbox(), args, call.stop));
  }
};

struct ImportImage : NewImage {
  static constexpr OperationInfo info{
      .name = "image_import",
      .summary =
          "Make an image from the layers of an OCI image: tar archives without compression, one "
          "after another, the lowest first.",
      .route = "PUT /v1/images/{image}",
      .effect = Effect::changes,
      .scope = Scope::full,
      .shape = Shape::takes_bytes};
  using Reply = ImageView;
  std::vector<std::int64_t> layer_bytes;

  static void describe(Fields<ImportImage>& fields) {
    describe_new_image(fields);
    fields.required("layer_bytes", &ImportImage::layer_bytes,
                    "The size of each layer, as a JSON array.");
    fields.optional("source", &NewImage::source, "Where it came from, for the list.")
        .max_bytes(500);
  }

  static Task<Result<Reply>> run(Call& call, ImportImage args) {
    if (args.layer_bytes.empty() || args.layer_bytes.size() > max_layers ||
        std::ranges::min(args.layer_bytes) < 0) {
      co_return Error{
          Code::invalid_argument,
          fmt::format("an image has 1 to {} layers, none of a negative size", max_layers),
          "Check layer_bytes."};
    }
    if (args.source.empty()) args.source = "imported";
    co_return view_of(call, co_await import_image(call.sandboxes, call.caller,
                                                  {args.layer_bytes, call.body}, args, call.stop));
  }
};

struct BuildImage : NewImage, Build {
  static constexpr OperationInfo info{
      .name = "image_build",
      .summary =
          "Run commands in a new sandbox, and keep its disk as an image. Without a base, build the "
          "built-in image of that name.",
      .route = "POST /v1/images/{image}/build",
      .effect = Effect::runs,
      .scope = Scope::full};
  using Reply = ImageView;
  bool force = false;

  static void describe(Fields<BuildImage>& fields) {
    describe_new_image(fields);
    fields.optional("base", &Build::base, "The image to begin with.").max_bytes(200);
    fields.optional("steps", &Build::steps,
                    "Up to 1,000, each with run, and maybe cwd and env. Each has two hours.");
    fields.optional("profile", &Build::profile, "Gives the limits and network rules of the build.");
    fields.optional("force", &BuildImage::force,
                    "Build a built-in image again, with today's packages. For administrators.");
  }

  static Task<Result<Reply>> run(Call& call, BuildImage args) {
    if (args.steps.size() > max_steps || (args.base.empty() && !args.steps.empty())) {
      co_return Error{Code::invalid_argument,
                      fmt::format("a build has a base and up to {} steps", max_steps),
                      "Mend the recipe."};
    }
    if (!args.base.empty()) {
      args.source = "built on " + args.base;
      co_return view_of(call, co_await build_image(call.sandboxes, call.caller, args, args,
                                                   call.stop, call.on_event));
    }
    if (args.force && !expect_gateway_admin(call.caller)) {
      co_return Error{Code::denied, "a built-in image serves every workspace",
                      "Ask an administrator to build it again."};
    }
    const auto image =
        co_await call.sandboxes.hosts.local().build_image(args.name, args.force, call.on_event);
    if (!image) co_return image.error();
    co_return view_of(call, built_in(args.name, *image));
  }
};

struct ExportImage {
  static constexpr OperationInfo info{
      .name = "image_export",
      .summary = "Get an image's files as one tar archive, as `docker import` takes it.",
      .route = "GET /v1/images/{image}/root",
      .scope = Scope::read_only,
      .shape = Shape::gives_bytes};
  using Reply = Empty;
  std::string image;

  static void describe(Fields<ExportImage>& fields) {
    fields.required("image", &ExportImage::image, "Its name or img_ id.").max_bytes(200);
  }

  static Task<Result<Reply>> run(Call& call, ExportImage args) {
    const auto found = co_await find_image(
        call.sandboxes, {.workspace = call.caller.workspace, .image_name = args.image});
    if (!found) co_return found.error();
    const std::optional<Image>& image = *found;
    if (!image)
      co_return Error{Code::conflict, args.image + " is not built yet",
                      "Run `paddock image build " + args.image + "`."};
    if (auto sent =
            co_await export_image(call.sandboxes, call.caller, *image, call.on_event, call.stop);
        !sent)
      co_return sent.error();
    co_return Empty{};
  }
};

struct DeleteImage {
  static constexpr OperationInfo info{
      .name = "image_delete",
      .summary = "Remove one of the workspace's images, unless a sandbox uses it.",
      .route = "DELETE /v1/images/{image}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = ImageView;
  std::string image;

  static void describe(Fields<DeleteImage>& fields) {
    fields.required("image", &DeleteImage::image, "Its name or img_ id.").max_bytes(200);
  }

  static Task<Result<Reply>> run(Call& call, DeleteImage args) {
    if (std::ranges::count(recipe_names(), args.image) > 0) {
      co_return Error{Code::conflict, args.image + " is built in, and shared by every workspace",
                      "Only your own images can be removed."};
    }
    const ImageRecord* record = call.sandboxes.images.find(call.caller, args.image);
    if (record == nullptr) co_return call.sandboxes.images.no_such(call.caller, args.image);
    const ImageView view = view_of(call, *record);
    if (const auto users = users_of(call, view.id); !users.empty()) {
      co_return Error{
          Code::conflict,
          fmt::format("{} is in use by {}{}", view.name,
                      call.sandboxes.registry.find(call.caller, users[0]->record.id)
                          ? users[0]->record.name
                          : "another person's sandbox",
                      users.size() > 1 ? fmt::format(" and {} more", users.size() - 1) : ""),
          "Delete its sandboxes first."};
    }
    if (auto removed = co_await call.sandboxes.images.remove(view.id); !removed)
      co_return removed.error();
    co_return view;
  }
};

}  // namespace

std::vector<Operation> image_operations() {
  return {declare<ListImages>(), declare<SaveImage>(),   declare<ImportImage>(),
          declare<BuildImage>(), declare<ExportImage>(), declare<DeleteImage>()};
}

}  // namespace paddock
