#include "server/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/undo.h"
#include "builtin_images/image_cache.h"
#include "hosts/local/backup.h"
#include "hosts/local/host_folder.h"
#include "net/sockets.h"
#include "server/backup_service.h"

namespace paddock {
namespace {

Result<> tar(const Strings& arguments, int worst_status = 0) {
  Command command{.argv = {"tar", "--force-local", "--numeric-owner", "--xattrs",
                           "--xattrs-include=*", "--anchored"},
                  .setup = {step::DieWithParent{}},
                  .worst_status = worst_status};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return run_command(command, 48h);
}

// An archive on its way, in a folder beside its target that only root can enter.
struct AtomicFile {
  std::string folder;
  std::string file;

  // What lies here goes into the archive's host folder.
  [[nodiscard]] std::string extras() const { return folder + "/extras/host"; }
};

Result<> write_archive(const StateFolder& state, const AtomicFile& draft, bool serving,
                       const Strings& host_entries) {
  const std::string gateway = serving ? fmt::format("gateway/{}", backup_folder_name) : "gateway";
  std::string names = gateway + "\nadmin.token\nvault.key\n";
  for (const auto& entry : host_entries) names += "host/" + entry + "\n";
  RETURN_IF_ERROR(replace_file(draft.folder + "/extras/names", names, 0600));
  // The first entry gives the host folder its mode. tar ends with 1 if the pool's file has changed.
  return tar({"--create", "--auto-compress", "--sparse", "--file=" + draft.file,
              fmt::format("--transform=s,^{},gateway,S", gateway),
              "--directory=" + draft.folder + "/extras", "host", "--directory=" + state.path(),
              "--files-from=" + draft.folder + "/extras/names"},
             serving ? 1 : 0);
}

// As gateway/backup_service.h describes it.
Result<Strings> read_snapshots(const Fd& gateway) {
  std::string line;
  while (!line.ends_with('\n')) {
    const auto byte = read_up_to(gateway.get(), 1, "the gateway's answer");
    if (!byte || byte->empty())
      return Error{Code::unavailable, "the gateway ended before the backup began", "Try again."};
    line += *byte;
  }
  const json::value answer = parse_json(line).value_or(nullptr);
  if (const auto& error = member(answer, "error"); !error.is_null()) return decode_error(error);
  return decode<Strings>(member(answer, "machines"));
}

Result<> archive_while_serving(const StateFolder& state, const AtomicFile& draft) {
  const auto gateway = connect_unix_blocking(state.backup_socket());
  if (!gateway) {
    return Error{
        Code::unavailable, "the gateway takes no backup: " + gateway.error().cause,
        "Wait until it has started. If it is of an older release, stop it for the backup."};
  }
  const auto snapshots = read_snapshots(*gateway);
  if (!snapshots) return snapshots.error();
  RETURN_IF_ERROR(archive_snapshots(state.host(), *snapshots, draft.extras(),
                                    std::bind_front(&write_archive, state, draft, true)));
  if (write_all(gateway->get(), "?") && read_up_to(gateway->get(), 1, "").value_or("") == "?")
    return {};
  return Error{Code::unavailable, "the gateway ended during the backup, so none was written",
               "Try again."};
}

Result<> move_missing(const std::string& from, const std::string& to) {
  for (const auto& name : list_folder(from)) {
    const std::string target = fmt::format("{}/{}", to, name);
    if (!exists(target) && ::rename(fmt::format("{}/{}", from, name).c_str(), target.c_str()) != 0)
      return os_error("make", target);
  }
  return {};
}

Result<> unpack_state(const std::string& file, const std::string& draft) {
  auto done = make_folder(draft, 0700);
  if (done) done = tar({"--extract", "--file=" + file, "--directory=" + draft});
  if (!done) return done;
  // In layout 1 the built-in images lay apart, and an archive has them beside the host folder.
  if (exists(draft + "/images") && exists(draft + "/host") &&
      ::rename((draft + "/images").c_str(), (draft + "/host/images").c_str()) != 0)
    return os_error("make", draft + "/host/images");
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
  if (!lock && lock.error().code != Code::conflict) return lock.error();

  const std::filesystem::path target = std::filesystem::absolute(file);
  const std::string folder = target.parent_path() / (".part-" + target.filename().string());
  const AtomicFile draft{folder, folder + "/backup-" + target.filename().string()};
  RETURN_IF_ERROR(remove_tree(folder));
  if (::mkdir(folder.c_str(), 0700) != 0) return os_error("write", file);
  const Undo clear([&] { std::ignore = remove_tree(folder); });
  RETURN_IF_ERROR(open_file(draft.file, O_WRONLY | O_CREAT, 0600));

  auto done = make_folder(draft.extras(), 0700);
  if (done) {
    done = lock ? archive_resting_host(state.host(), cache_folder(),
                                       std::bind_front(&write_archive, state, draft, false))
                : archive_while_serving(state, draft);
  }
  if (done) done = sync_path(draft.file);
  if (done && ::rename(draft.file.c_str(), target.c_str()) != 0) return os_error("make", file);
  return done ? sync_with_folder(target) : done;
}

Result<> restore_backup(const StateFolder& state, const std::string& file) {
  RETURN_IF_ERROR(open_file(file, O_RDONLY));
  RETURN_IF_ERROR(state.create());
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
  if (done) done = adopt_host_folder(draft + "/host");
  if (done) done = sync_file_system(draft);
  return done ? move_missing(draft, state.path()) : done;
}

}  // namespace paddock
