#include "hosts/local/folder_grants.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/ids.h"
#include "base/loop.h"
#include "os/passed_descriptor.h"

namespace paddock {
namespace {

constexpr std::size_t max_waiting_grants = 256;

Result<FolderGrant> examine(const Fd& connection, const PassedDescriptor& passed,
                            const std::string& state_folder) {
  ucred peer{};
  socklen_t size = sizeof peer;
  struct stat info{};
  // Anyone can have a descriptor with O_PATH, whatever the folder's mode.
  if (::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      ::fstat(passed.fd.get(), &info) != 0 || !S_ISDIR(info.st_mode) ||
      (::fcntl(passed.fd.get(), F_GETFL) & O_PATH) != 0) {
    return Error{Code::invalid_argument, "that is not an open folder", {}};
  }
  const bool is_root = peer.uid == 0;
  const FolderGrant grant{
      .id = new_id("fld"),
      .path = read_link(Fd(), "/proc/self/fd/" + std::to_string(passed.fd.get())),
      .owner = info.st_uid,
      .user = is_root ? info.st_uid : peer.uid,
      .group = is_root ? info.st_gid : peer.gid,
      .writable = passed.number != 0};

  struct stat here{};
  if (const auto own = grant.open(); !own || ::fstat(own->get(), &here) != 0 ||
                                     here.st_dev != info.st_dev || here.st_ino != info.st_ino) {
    return Error{Code::not_found, "the gateway does not have that folder at " + quote(grant.path),
                 "Run this outside any container, or copy the folder with --from."};
  }
  std::error_code failure;
  const std::string state = std::filesystem::canonical(state_folder, failure).string() + "/";
  if (grant.path == "/" || state.starts_with(grant.path + "/") || grant.path.starts_with(state)) {
    return Error{Code::denied, quote(grant.path) + " would show the gateway's own state",
                 "Mount another folder."};
  }
  if (grant.writable && grant.user != grant.owner)
    return Error{Code::denied, quote(grant.path) + " belongs to someone else",
                 "Mount it without :rw."};
  return grant;
}

}  // namespace

void FolderGrant::describe(Fields<FolderGrant>& fields) {
  fields.required("id", &FolderGrant::id);
  fields.required("path", &FolderGrant::path);
  fields.required("owner", &FolderGrant::owner);
  fields.required("user", &FolderGrant::user);
  fields.required("group", &FolderGrant::group);
  fields.optional("writable", &FolderGrant::writable);
}

Result<Fd> FolderGrant::open() const {
  const open_how how{
      .flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_NO_SYMLINKS};
  Fd folder(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  struct stat info{};
  if (!folder || ::fstat(folder.get(), &info) != 0) return os_error("open", quote(path));
  if (info.st_uid != owner) return Error{Code::denied, quote(path) + " has another owner now", {}};
  return folder;
}

Task<> FolderGrants::serve(Fd listener, std::string state_folder) {
  Descriptor socket(std::move(listener));
  Semaphore callers(16);
  while (Fd connection = co_await socket.accept()) {
    auto permit = co_await callers.acquire();
    spawn(holding(attend(std::move(connection), state_folder), std::move(permit)));
  }
}

Task<> FolderGrants::attend(Fd connection, std::string state_folder) {
  Descriptor caller(Fd(::fcntl(connection.get(), F_DUPFD_CLOEXEC, 0)));
  const Alarm time_limit(after(5s), [&] { caller.abort(); });
  if (!co_await caller.readable()) co_return;
  const auto grant = examine(
      connection, receive_descriptor(connection.get()).value_or(PassedDescriptor{}), state_folder);
  if (grant) {
    const std::scoped_lock lock(mutex_);
    if (latest_.size() == max_waiting_grants) latest_.pop_front();
    latest_.push_back(*grant);
  }
  const json::object answer = grant ? json::object{{"id", grant->id}}
                                    : json::object{{"error", encode_error(grant.error())}};
  std::ignore = co_await caller.write(to_text(answer));
}

std::optional<FolderGrant> FolderGrants::find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(latest_, id, &FolderGrant::id);
  return found == latest_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace paddock
