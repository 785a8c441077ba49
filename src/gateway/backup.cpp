#include "gateway/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "base/undo.h"
#include "hosts/local/backup.h"
#include "hosts/local/host_folder.h"
#include "images/image_cache.h"

namespace paddock {
namespace {

Result<> tar(const Strings& arguments) {
  Command command{.argv = {"tar", "--force-local", "--numeric-owner", "--xattrs",
                           "--xattrs-include=*", "--anchored"},
                  .setup = {step::DieWithParent{}}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return run_command(command, 48h);
}

Result<> write_archive(const StateFolder& state, const std::string& file, const Strings& images) {
  Strings arguments{"--create",
                    "--auto-compress",
                    "--sparse",
                    "--warning=no-file-ignored",
                    "--file=" + file,
                    "--exclude=host/cgroups.json",
                    "--exclude=host/criu-passed",
                    "--directory=" + state.path(),
                    "gateway",
                    "host",
                    "admin.token",
                    "vault.key"};
  if (!images.empty()) arguments.push_back("--directory=" + cache_folder());
  for (const auto& entry : images) arguments.push_back("images/" + entry);
  return tar(arguments);
}

Result<> move_missing(const std::string& from, const std::string& to) {
  for (const auto& name : list_folder(from)) {
    const std::string target = fmt::format("{}/{}", to, name);
    if (!exists(target) && ::rename(fmt::format("{}/{}", from, name).c_str(), target.c_str()) != 0)
      return os_error("make", target);
  }
  return {};
}

// Those that the cache has already stay, since other sandboxes may stand on them.
Result<> restore_images(const std::string& file) {
  const auto cache = ImageCache::open(cache_folder());
  if (!cache) return cache.error();
  const auto lock = open_file(cache->folder() + "/lock", O_RDWR | O_CREAT);
  if (!lock || ::flock(lock->get(), LOCK_EX) != 0) return os_error("lock", cache->folder());
  const std::string draft = cache->folder() + "/draft";
  const Undo clear([&] { std::ignore = remove_tree(draft); });
  Strings arguments{"--extract",          "--file=" + file,    "--directory=" + draft,
                    "--exclude=host",     "--exclude=gateway", "--exclude=admin.token",
                    "--exclude=vault.key"};
  for (const auto& name : list_folder(cache->folder()))
    arguments.push_back("--exclude=images/" + name);
  auto done = remove_tree(draft);
  if (done) done = make_folder(draft, 0700);
  if (done) done = tar(arguments);
  if (done) done = sync_file_system(draft);
  return done ? move_missing(draft + "/images", cache->folder()) : done;
}

Result<> unpack_state(const std::string& file, const std::string& draft) {
  auto done = make_folder(draft, 0700);
  if (done) done = tar({"--extract", "--file=" + file, "--directory=" + draft, "--exclude=images"});
  if (!done) return done;
  const auto layout = read_host_layout(draft + "/host");
  if (!layout) return layout.error();
  if (*layout && exists(draft + "/gateway/paddock.db") && exists(draft + "/vault.key")) return {};
  return Error{Code::invalid_argument, file + " is not a backup",
               "Give a file that `paddock backup` made."};
}

}  // namespace

Result<> back_up(const StateFolder& state, const std::string& file) {
  if (!exists(state.gateway() + "/paddock.db"))
    return Error{Code::not_found, state.path() + " holds no gateway's state", "Check --state-dir."};
  const auto lock = state.lock();
  if (!lock) {
    return Error{lock.error().code, lock.error().cause,
                 "Stop it for the length of the backup. Its sandboxes run on."};
  }
  const std::filesystem::path target = std::filesystem::absolute(file);
  const std::string draft = target.parent_path() / (".part-" + target.filename().string());
  const Undo clear([&] { ::unlink(draft.c_str()); });
  ::unlink(draft.c_str());
  if (auto made = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600); !made) return made.error();
  auto done = while_disks_rest(state.host(), cache_folder() + "/images",
                               std::bind_front(&write_archive, state, draft));
  if (done) done = sync_path(draft);
  if (done && ::rename(draft.c_str(), target.c_str()) != 0) return os_error("make", file);
  return done;
}

Result<> restore_backup(const StateFolder& state, const std::string& file) {
  if (auto readable = open_file(file, O_RDONLY); !readable) return readable.error();
  if (auto made = state.create(); !made) return made;
  const auto lock = state.lock();
  if (!lock) return lock.error();
  if (exists(state.gateway()) || exists(state.host()) || exists(state.vault_key())) {
    return Error{Code::conflict, state.path() + " holds a gateway's state already",
                 "Give another --state-dir, or remove that one with `paddock reset`."};
  }
  const std::string draft = state.restoring();
  const Undo clear([&] { std::ignore = remove_tree(draft); });
  auto done = remove_tree(draft);
  if (done) done = unpack_state(file, draft);
  if (done) done = restore_images(file);
  if (done) done = adopt_host_folder(draft + "/host");
  if (done) done = sync_file_system(draft);
  return done ? move_missing(draft, state.path()) : done;
}

}  // namespace paddock
