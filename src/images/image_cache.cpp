#include "images/image_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "crypto/sha256.h"
#include "images/bootstrap.h"

namespace paddock {
namespace {

Result<const Recipe*> recipe_named(const std::string& name) {
  for (const auto& recipe : recipes()) {
    if (recipe.name == name) return &recipe;
  }
  return Error{Code::not_found, "there is no image " + quote(name), suggest(name, recipe_names())};
}

}  // namespace

std::string cache_folder() {
  return std::filesystem::absolute(environment_variable("PADDOCK_CACHE", "/var/cache/paddock"));
}

std::string layers_of(const std::string& images, std::string id) {
  std::string layers;
  for (; !id.empty(); id = read_file(fmt::format("{}/{}/below", images, id)).value_or("")) {
    layers += fmt::format("{}{}/{}/root", layers.empty() ? "" : ":", images, id);
  }
  return layers;
}

Result<ImageCache> ImageCache::open(const std::string& cache) {
  // Private, because an image's set-user-id programs would make any user a sandbox's root.
  if (auto made = make_folder(cache + "/images", 0700); !made) return made.error();
  return ImageCache(cache + "/images");
}

std::string ImageCache::pointer_path(const Recipe& recipe) const {
  Sha256 digest;
  for (const Recipe* layer = recipes().data(); layer <= &recipe; ++layer)
    digest.add(layer->packages).add(layer->customize);
  return fmt::format("{}/{}-{}", folder_, recipe.name, digest.hex().substr(0, 16));
}

std::optional<Image> ImageCache::load(const std::string& id) const {
  auto image = decode_text<Image>(read_file(folder_ + "/" + id + "/image.json").value_or(""));
  return image ? std::optional(std::move(*image)) : std::nullopt;
}

Result<std::optional<Image>> ImageCache::find(const std::string& name) const {
  if (is_id(name, "img")) {
    if (auto image = load(name)) return image;
  }
  const auto recipe = recipe_named(name);
  if (!recipe) return recipe.error();
  return load(read_file(pointer_path(**recipe)).value_or(""));
}

Result<Image> ImageCache::build(const std::string& name, bool again,
                                const LineSink& progress) const {
  const auto recipe = recipe_named(name);
  if (!recipe) return recipe.error();

  const auto lock = open_file(folder_ + "/lock", O_RDWR | O_CREAT);
  if (!lock) return lock.error();
  if (::flock(lock->get(), LOCK_EX | LOCK_NB) != 0) {
    progress("waiting for another build to finish");
    if (TEMP_FAILURE_RETRY(::flock(lock->get(), LOCK_EX)) != 0) return os_error("lock", folder_);
  }
  return build_locked(**recipe, again, progress);
}

Result<Image> ImageCache::build_locked(const Recipe& recipe, bool again,
                                       const LineSink& progress) const {
  const std::string name(recipe.name);
  if (const auto built = find(name).value_or(std::nullopt); built && !again) return *built;
  const auto below =
      &recipe == recipes().data() ? Image{} : build_locked(*std::prev(&recipe), false, progress);
  if (!below) return below;

  progress("beginning the layer " + name);
  const std::string draft = folder_ + "/draft";
  if (auto cleared = remove_tree(draft); !cleared) return cleared.error();
  const Undo remove_draft([&] { std::ignore = remove_tree(draft); });
  if (auto made = bootstrap(recipe, layers_of(folder_, below->id), draft, progress); !made) {
    return made.error().during("building the image " + name);
  }
  progress("sealing the image");
  return publish(draft, recipe, below->id);
}

Result<Image> ImageCache::publish(const std::string& draft, const Recipe& recipe,
                                  const std::string& below) const {
  const auto digest = seal_tree(draft + "/root");
  if (!digest) return digest.error();
  const Image image{.id = "img_" + sha256(*digest + below).substr(0, 16),
                    .environment = built_in_environment(recipe.name)};
  if (auto saved = replace_file(draft + "/below", below, 0644); !saved) return saved.error();
  if (auto saved = replace_file(draft + "/image.json", to_text(encode(image)), 0644); !saved) {
    return saved.error();
  }

  // After a power cut, an image that has its name must be whole.
  if (auto synced = sync_file_system(draft); !synced) return synced.error();
  const std::string place = folder_ + "/" + image.id;
  if (!exists(place) && ::rename(draft.c_str(), place.c_str()) != 0) return os_error("make", place);
  if (auto named = replace_file(pointer_path(recipe), image.id, 0644); !named) return named.error();
  return image;
}

}  // namespace paddock
