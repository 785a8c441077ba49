#include "builtin_images/image_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "builtin_images/bootstrap.h"
#include "builtin_images/ext4_file.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

std::string id_of(const std::string& digest, const std::string& below) {
  return "img_" + sha256(digest + below).substr(0, 16);
}

Result<const Recipe*> recipe_named(const std::string& name) {
  if (const Recipe* recipe = find_recipe(name)) return recipe;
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

std::string pointer_name(std::string_view name) {
  std::string texts;
  for (const Recipe* layer = find_recipe(name); layer != nullptr;
       layer = find_recipe(layer->below)) {
    for (const auto& file : layer->files) texts.insert(0, file.second);
    texts.insert(0, std::string(layer->packages).append(layer->customize));
  }
  return fmt::format("{}-{}", name, sha256(texts).substr(0, 16));
}

std::optional<Image> read_image(const std::string& images, const std::string& id) {
  auto image = decode_text<Image>(read_file(images + "/" + id + "/image.json").value_or(""));
  return image ? std::optional(std::move(*image)) : std::nullopt;
}

// A clean-up may have taken any part. The one file is either there or not.
std::optional<Image> ImageCache::load(const std::string& id) const {
  if (!exists(folder_ + "/" + id + ".ext4")) return std::nullopt;
  const auto below = read_file(folder_ + "/" + id + "/below");
  return below && (below->empty() || load(*below)) ? read_image(folder_, id) : std::nullopt;
}

Result<Fd> ImageCache::lock(const LineSink& progress) const {
  // Private, because an image's set-user-id programs would make any user a sandbox's root.
  RETURN_IF_ERROR(make_folder(folder_, 0700));
  auto lock = open_file(folder_ + "/lock", O_RDWR | O_CREAT);
  if (!lock || ::flock(lock->get(), LOCK_EX | LOCK_NB) == 0) return lock;
  progress("waiting for another build to finish");
  if (TEMP_FAILURE_RETRY(::flock(lock->get(), LOCK_EX)) != 0) return os_error("lock", folder_);
  return lock;
}

Result<std::string> ImageCache::packed(const std::string& id) const {
  const std::string file = folder_ + "/" + id + ".ext4";
  if (exists(file)) return file;
  const auto held = lock([](std::string_view) {});
  if (!held) return held.error();
  const auto made = exists(file) ? Result<>() : make_ext4_file(folder_ + "/" + id, file);
  return made ? Result<std::string>(file) : made.error();
}

Result<std::optional<Image>> ImageCache::find(const std::string& name) const {
  if (is_id(name, "img")) {
    if (auto image = load(name)) return image;
  }
  const auto recipe = recipe_named(name);
  if (!recipe) return recipe.error();
  return load(read_file(folder_ + "/" + pointer_name(name)).value_or(""));
}

Result<Image> ImageCache::build(const std::string& name, bool again,
                                const LineSink& progress) const {
  const auto recipe = recipe_named(name);
  if (!recipe) return recipe.error();

  const auto held = lock(progress);
  return held ? build_locked(**recipe, again, progress) : held.error();
}

Result<Image> ImageCache::build_locked(const Recipe& recipe, bool again,
                                       const LineSink& progress) const {
  const std::string name(recipe.name);
  if (const auto built = find(name).value_or(std::nullopt); built && !again) return *built;
  const auto below =
      recipe.below.empty() ? Image{} : build_locked(*find_recipe(recipe.below), false, progress);
  if (!below) return below;

  progress("beginning the layer " + name);
  if (auto repaired = again ? std::nullopt : repair(recipe, below->id)) return *repaired;
  const std::string draft = folder_ + "/draft";
  RETURN_IF_ERROR(remove_tree(draft));
  const Undo remove_draft([&] { std::ignore = remove_tree(draft); });
  if (auto made = bootstrap(recipe, layers_of(folder_, below->id), draft, progress); !made) {
    return made.error().during("building the image " + name);
  }
  progress("sealing the image");
  return publish(draft, recipe, below->id);
}

// One that lacks only its one file needs no new build, if its folder is still as its id says.
std::optional<Image> ImageCache::repair(const Recipe& recipe, const std::string& below) const {
  const std::string id = read_file(folder_ + "/" + pointer_name(recipe.name)).value_or("");
  const std::string place = folder_ + "/" + id;
  if (!is_id(id, "img") || id_of(seal_tree(place + "/root").value_or(""), below) != id ||
      !read_image(folder_, id) || !exists(place + "/below") ||
      !make_ext4_file(place, place + ".ext4"))
    return std::nullopt;
  return load(id);
}

Result<Image> ImageCache::publish(const std::string& draft, const Recipe& recipe,
                                  const std::string& below) const {
  const auto digest = seal_tree(draft + "/root");
  if (!digest) return digest.error();
  const Image image{.id = id_of(*digest, below), .environment = built_in_environment(recipe.name)};
  RETURN_IF_ERROR(replace_file(draft + "/below", below, 0644));
  RETURN_IF_ERROR(replace_file(draft + "/image.json", to_text(encode(image)), 0644));

  // After a power cut, an image that has its name must be whole.
  RETURN_IF_ERROR(sync_file_system(draft));
  const std::string place = folder_ + "/" + image.id;
  if (!exists(place) && ::rename(draft.c_str(), place.c_str()) != 0) return os_error("make", place);
  auto done = make_ext4_file(place, place + ".ext4");
  if (done) done = replace_file(folder_ + "/" + pointer_name(recipe.name), image.id, 0644);
  return done ? Result<Image>(image) : done.error();
}

}  // namespace paddock
