#include "sandboxes/volumes.h"

#include <algorithm>

#include "base/undo.h"

namespace paddock {

Result<> check_volume_name(std::string_view name) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (!name.empty() && name.size() <= 63 && std::ranges::all_of(name, in_name) &&
      !name.starts_with('-') && !name.starts_with("fld_"))
    return {};
  return Error{Code::invalid_argument, quote(name) + " is not a valid name for a volume",
               "Use up to 63 letters, digits, dashes and underscores."};
}

void VolumeRecord::describe(Fields<VolumeRecord>& fields) {
  fields.required("name", &VolumeRecord::name);
  fields.required("host", &VolumeRecord::host);
  fields.required("machine", &VolumeRecord::instance);
  fields.required("bytes", &VolumeRecord::bytes);
  fields.required("owner", &VolumeRecord::owner);
  fields.required("created_unix_ms", &VolumeRecord::created_unix_ms);
}

Task<Result<>> Volumes::load() {
  CO_RETURN_IF_ERROR(co_await records_.load());
  for (const auto& entry : records_.all()) collector_.pin(entry.second.instance);
  co_return Result<>();
}

std::vector<StoredItem> Volumes::stored_in(const std::string& workspace) const {
  std::vector<StoredItem> items;
  for (const VolumeRecord& volume : records_.list(workspace))
    items.push_back({stored_kind::volume, volume.name, volume.owner, volume.bytes});
  return items;
}

std::vector<SandboxPtr> Volumes::users_of(const std::string& workspace,
                                          const std::string& name) const {
  auto users = registry_.all();
  std::erase_if(users, [&](const SandboxPtr& sandbox) {
    return sandbox->record().workspace != workspace ||
           std::ranges::count(sandbox->record().mounts, name, &Mount::source) == 0;
  });
  return users;
}

Result<std::vector<SharedMount>> Volumes::mounts_of(const SandboxRecord& record) const {
  std::vector<SharedMount> mounts;
  for (const Mount& mount : record.mounts) {
    if (mount.is_folder()) {
      mounts.push_back(
          {.target = mount.target, .folder = mount.source, .writable = mount.writable});
      continue;
    }
    const auto volume = records_.get(record.workspace, mount.source);
    if (!volume || volume->instance == removing_) {
      return Error{Code::not_found, "there is no volume " + quote(mount.source),
                   "`paddock volume create` makes one, and `paddock volume ls` lists them."};
    }
    if (volume->host != record.host) {
      return Error{Code::invalid_argument,
                   fmt::format("the volume {} lies on the host {}", volume->name, volume->host),
                   "Create the sandbox there, or use another volume."};
    }
    mounts.push_back(
        {.target = mount.target, .volume = volume->instance, .writable = mount.writable});
  }
  return mounts;
}

Task<Result<VolumeRecord>> Volumes::create(Caller caller, VolumeRecord wanted) {
  constexpr std::size_t max_volumes = 1000;
  CO_RETURN_IF_ERROR(check_volume_name(wanted.name));
  const SandboxRecord place{.workspace = caller.workspace, .host = wanted.host};
  CO_RETURN_IF_ERROR(hosts_.expect_open(place));
  const auto permit = co_await changing_.acquire();
  if (records_.find(caller.workspace, wanted.name) != nullptr)
    co_return Error{Code::conflict, "a volume named " + quote(wanted.name) + " already exists",
                    "Use it, or choose another name."};
  CO_RETURN_IF_ERROR(registry_.admit_more(caller, {.disk_bytes = wanted.bytes}));

  const auto instance = co_await collector_.claim(place.host_key());
  if (!instance) co_return instance.error();
  wanted.instance = *instance;
  wanted.owner = caller.person;
  wanted.created_unix_ms = unix_ms();
  const auto made = co_await hosts_.of(place).create_volume(*instance, wanted.bytes);
  Result<VolumeRecord> saved = made ? Result<VolumeRecord>() : made.error();
  if (made) saved = co_await records_.put(caller.workspace, wanted.name, wanted, max_volumes);
  if (!saved) co_await collector_.unpin(*instance);
  co_return saved;
}

Task<Result<VolumeRecord>> Volumes::remove(std::string workspace, std::string name) {
  const auto permit = co_await changing_.acquire();
  const auto volume = records_.get(workspace, name);
  if (!volume) co_return volume;
  if (const auto users = users_of(workspace, name); !users.empty()) {
    co_return Error{Code::conflict,
                    fmt::format("the volume {} is mounted by {} sandbox{}", name, users.size(),
                                users.size() == 1 ? "" : "es"),
                    "Delete those first. `paddock ls --json` shows each sandbox's mounts."};
  }
  removing_ = volume->instance;
  const Undo done([this] { removing_.clear(); });
  CO_RETURN_IF_ERROR(co_await records_.remove(workspace, name));
  co_await collector_.unpin(volume->instance);
  co_return volume;
}

}  // namespace paddock
