#include "sandboxes/placement.h"

#include "base/descriptor.h"
#include "base/files.h"
#include "builtin_images/recipes.h"
#include "sandboxes/image_export.h"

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
  return sandboxes.images.find({record.workspace}, record.image_name) != nullptr ||
         std::ranges::count(recipe_names(), record.image_name) > 0;
}

Task<Found> find_here(Sandboxes& sandboxes, SandboxRecord record) {
  if (const ImageRecord* own = sandboxes.images.find({record.workspace}, record.image_name))
    co_return own->image;
  const auto built_in = co_await sandboxes.hosts.local().find_image(record.image_name);
  co_return built_in || built_in.error().code != Code::not_found
      ? built_in
      : sandboxes.images.no_such({record.workspace}, record.image_name);
}

// A copy on another host has none of this host's instances below it.
Image as_sent(const Image& image) {
  return {image.id, image.environment, "paddock-image:" + image.id};
}

// What another host says must not name an instance of ours.
Result<Image> as_told(const Image& image) {
  RETURN_IF_ERROR(check_environment(image.environment));
  return Image{one_line(image.id, 300), image.environment};
}

Task<> write_piece(std::shared_ptr<Stream> stream, std::stop_source stop, wire::Event event) {
  if (!co_await stream->write(event.bytes.data)) stop.request_stop();
}

Task<> export_into(Sandboxes& sandboxes, Image image, std::shared_ptr<Stream> stream,
                   Result<>& outcome) {
  const std::stop_source stop;
  outcome = co_await send_image_files(
      sandboxes, std::move(image), std::bind_front(&write_piece, stream, stop), stop.get_token());
  stream->finish();
}

// A cut-off archive must not pass for a whole one.
Task<Result<std::string>> next_piece(Source archive, const Result<>& exported) {
  auto piece = co_await archive();
  co_return exported ? std::move(piece) : exported.error();
}

Task<> import_from(Host& host, std::string name, std::shared_ptr<Stream> stream,
                   const Result<>& exported, Result<>& outcome) {
  outcome = co_await host.import_image(
      std::move(name), std::bind_front(&next_piece, source_of(stream), std::cref(exported)));
  stream->abort();
}

Task<Result<>> send_image(Sandboxes& sandboxes, Host& host, Image image) {
  auto ends = make_socket_pair();
  if (!ends) co_return ends.error();
  Result<> exported;
  Result<> imported;
  std::vector<Task<>> both;
  both.push_back(export_into(sandboxes, image, std::make_shared<Descriptor>(std::move(ends->first)),
                             exported));
  both.push_back(import_from(host, as_sent(image).root,
                             std::make_shared<Descriptor>(std::move(ends->second)), exported,
                             imported));
  co_await all_of(std::move(both));
  co_return imported;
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
