#include "sandboxes/placement.h"

#include "builtin_images/recipes.h"
#include "sandboxes/image_export.h"
#include "sandboxes/pipe.h"

namespace paddock {
namespace {

// An engine also holds every sandbox's copies, and finds any image by the beginning of its id.
bool may_be_private(std::string_view name) {
  if (name.starts_with("sha256:")) return true;
  return name.find_first_not_of("0123456789abcdef") == std::string_view::npos ||
         name.find("paddock-copy") != std::string_view::npos ||
         name.find("paddock-image") != std::string_view::npos;
}

using Found = Result<std::optional<Image>>;

bool is_ours(const Sandboxes& sandboxes, const SandboxRecord& record) {
  // An engine has its own images of the public names.
  const Recipe* recipe = find_recipe(record.image_name);
  return sandboxes.images.find({record.workspace}, record.image_name) != nullptr ||
         (recipe != nullptr && !recipe->is_public_name);
}

Task<Found> find_here(Sandboxes& sandboxes, SandboxRecord record) {
  const ImageRecord* own = sandboxes.images.find({record.workspace}, record.image_name);
  if (own != nullptr && !record.builds_images) co_return own->image;
  const auto built_in = co_await sandboxes.hosts.local().find_image(record.image_name);
  co_return built_in || built_in.error().code != Code::not_found
      ? built_in
      : sandboxes.images.no_such({record.workspace}, record.image_name);
}

// A copy on another host has none of this host's instances below it.
Image as_sent(const Image& image) {
  return {image.id, image.environment, "paddock-image:" + image.id, {}, image.user, image.workdir};
}

// What another host says must not name an instance of ours.
Result<Image> as_told(const Image& image) {
  RETURN_IF_ERROR(check_environment(image.environment));
  return Image{one_line(image.id, 300), image.environment};
}

Task<Result<>> send_image(Sandboxes& sandboxes, Host& host, const Image& image) {
  return pipe_bytes(std::bind_front(&send_image_files, std::ref(sandboxes), image),
                    std::bind_front(&Host::import_image, &host, as_sent(image).root));
}

}  // namespace

Task<Found> find_image(Sandboxes& sandboxes, SandboxRecord record) {
  if (sandboxes.capabilities_of(record).stores_images)
    co_return co_await find_here(sandboxes, record);
  Host& host = sandboxes.hosts.of(record);
  const HostCapabilities capabilities = sandboxes.capabilities_of(record);
  if (capabilities.takes_images && is_ours(sandboxes, record)) {
    const Found here = co_await find_here(sandboxes, record);
    const std::optional<Image> image = here.value_or(std::nullopt);
    if (!image) co_return here;
    const Found there = co_await host.find_image(as_sent(*image).root);
    co_return there && *there ? as_sent(*image) : there;
  }
  if (!capabilities.containers &&
      sandboxes.images.find({record.workspace}, record.image_name) != nullptr) {
    co_return Error{Code::conflict, "the host " + record.host + " runs only the built-in images",
                    "Use one of those with on_create, or another host."};
  }
  if (capabilities.takes_images && may_be_private(record.image_name)) {
    co_return Error{Code::denied, quote(record.image_name) + " may be another sandbox's image",
                    "Name an image by its repository and tag."};
  }
  const Found there = co_await host.find_image(record.image_name);
  const std::optional<Image> image = there.value_or(std::nullopt);
  if (!image) co_return there;
  auto told = as_told(*image);
  if (!told) co_return told.error();
  co_return std::move(*told);
}

Task<Result<Image>> prepare_image(Sandboxes& sandboxes, SandboxRecord record,
                                  wire::EventSink progress) {
  Host& host = sandboxes.hosts.of(record);
  if (!sandboxes.capabilities_of(record).takes_images || !is_ours(sandboxes, record)) {
    const auto built = co_await host.build_image(record.image_name, false, progress);
    co_return built && !sandboxes.capabilities_of(record).is_trusted ? as_told(*built) : built;
  }
  const std::optional<Image> known = (co_await find_here(sandboxes, record)).value_or(std::nullopt);
  Result<Image> image = known.value_or(Image{});
  if (!known)
    image = co_await sandboxes.hosts.local().build_image(record.image_name, false, progress);
  if (!image) co_return image;
  co_await progress({"progress", {"sending it to " + record.host}});
  const auto permit = co_await sandboxes.hosts.imports(record.host_key()).acquire();
  const Found there = co_await host.find_image(as_sent(*image).root);
  if (!there) co_return there.error();
  if (!*there) CO_RETURN_IF_ERROR(co_await send_image(sandboxes, host, *image));
  co_return as_sent(*image);
}

}  // namespace paddock
