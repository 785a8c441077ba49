#include "hosts/local/kept_images.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/undo.h"
#include "builtin_images/recipes.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/loop_device.h"
#include "hosts/local/pool.h"

namespace paddock {
namespace {

constexpr std::string_view file_suffix = ".ext4";
constexpr auto draft_name = "/draft";

std::string place_of(const std::string& name) { return images_path + "/" + name; }
std::string below(const std::string& id) { return read_file(place_of(id) + "/below").value_or(""); }
bool is_here(const std::string& id) { return exists(place_of(id) + "/image.json"); }

bool has_all_layers(std::string id) {
  while (!id.empty() && is_here(id)) id = below(id);
  return id.empty();
}

}  // namespace

Result<> KeptImages::open() {
  RETURN_IF_ERROR(make_folder(folder_, 0700));
  RETURN_IF_ERROR(bind_folder(folder_, images_path));
  RETURN_IF_ERROR(make_folder(image_root(empty_image)));
  remove_drafts(folder_);
  std::ignore = remove_tree(folder_ + draft_name);

  for (const auto& name : list_folder(folder_)) {
    if (!name.ends_with(file_suffix)) continue;
    RETURN_IF_ERROR(mount(name.substr(0, name.size() - file_suffix.size())));
  }
  std::set<std::string> used;
  for (const auto& instance : list_folder(instances_path))
    used.insert(InstanceFiles(instance).load().value_or(InstanceRecord{}).image);
  // In layout 1 they lay only in the cache. An instance's start tries again.
  for (const auto& id : used) {
    if (auto kept = keep(id); !kept) log("{}", kept.error().text());
  }
  remove_unused(used);
  return {};
}

void KeptImages::remove_unused(const std::set<std::string>& used) const {
  std::set<std::string> needed{empty_image};
  const auto need = [&](std::string id) {
    while (is_id(id, "img") && needed.insert(id).second) id = below(id);
  };
  std::ranges::for_each(used, need);
  for (const auto name : recipe_names()) {
    needed.insert(pointer_name(name));
    need(read_file(place_of(pointer_name(name))).value_or(""));
  }
  for (const auto& name : list_folder(folder_)) {
    if (needed.contains(name.substr(0, name.find('.')))) continue;
    ::umount2(place_of(name).c_str(), MNT_DETACH);
    std::ignore = remove_tree(place_of(name));
  }
}

Result<std::optional<Image>> KeptImages::find(const std::string& name) const {
  // The cache comes first, since it has the latest build.
  auto cached = cache_.find(name);
  if (cached.value_or(std::nullopt)) return cached;
  const std::string id =
      cached ? read_file(place_of(pointer_name(name))).value_or("") : std::string(name);
  if (is_id(id, "img") && has_all_layers(id)) return read_image(images_path, id);
  return cached;
}

Result<> KeptImages::keep(const std::string& id) {
  if (!is_id(id, "img") || has_all_layers(id)) return {};
  const std::scoped_lock lock(taking_);
  for (std::string layer = id; !layer.empty(); layer = below(layer)) {
    auto taken = is_here(layer) ? Result<>() : take_layer(layer);
    if (taken) taken = take_names(layer);
    if (!taken) return taken.error().during("cannot take the image " + layer + " from the cache");
  }
  return sync_with_folder(folder_);
}

Result<> KeptImages::take_layer(const std::string& id) const {
  const std::string name = id + std::string(file_suffix);
  if (!exists(cache_.folder() + "/" + id) && !exists(cache_.folder() + "/" + name)) {
    return Error{Code::unavailable, "it is missing",
                 "For a new sandbox, try again. For an old one, restore the cache from a backup."};
  }
  if (exists("/dev/loop-control")) {
    const auto file = cache_.packed(id);
    if (!file) return file.error();
    if (::link(file->c_str(), (folder_ + "/" + name).c_str()) != 0 && errno != EEXIST) {
      RETURN_IF_ERROR(take_copy(name, *file));
    }
    if (mount(id)) return {};
    ::unlink(place_of(name).c_str());
  }
  return take_copy(id, cache_.folder() + "/" + id);
}

Result<> KeptImages::take_copy(const std::string& name, const std::string& source) const {
  // As a folder it takes about as much room.
  struct stat packed{};
  ::stat((source.ends_with(file_suffix) ? source : source + std::string(file_suffix)).c_str(),
         &packed);
  if (free_bytes(folder_) - (512 * packed.st_blocks) < disk_reserve_) {
    return Error{Code::exhausted,
                 fmt::format("it takes {}, and the state folder's disk has too little room",
                             rough_size(512 * packed.st_blocks)),
                 "Make room on that disk."};
  }
  const std::string draft = folder_ + draft_name;
  const Undo remove([&] { std::ignore = remove_tree(draft); });
  auto done = copy_tree(source, draft, {});
  if (done) done = sync_file_system(folder_);
  if (done && ::rename(draft.c_str(), (folder_ + "/" + name).c_str()) != 0)
    return os_error("make", folder_ + "/" + name);
  return done;
}

// So that new sandboxes need no new build once the cache is gone.
Result<> KeptImages::take_names(const std::string& id) const {
  for (const auto name : recipe_names()) {
    if (read_file(cache_.folder() + "/" + pointer_name(name)).value_or("") == id)
      return replace_file_durably(place_of(pointer_name(name)), id, 0644);
  }
  return {};
}

Result<> KeptImages::mount(const std::string& id) const {
  const auto file = open_file(fmt::format("{}/{}{}", folder_, id, file_suffix), O_RDONLY);
  const auto device = file ? attach_for_reading(*file, instance_) : file.error();
  if (!device) return device.error();
  RETURN_IF_ERROR(make_folder(place_of(id)));
  if (::mount(device->path.c_str(), place_of(id).c_str(), "ext4", MS_RDONLY | MS_NODEV, "") != 0)
    return os_error("mount the image", id);
  return {};
}

}  // namespace paddock
