#include "base/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "base/ids.h"
#include "base/undo.h"

namespace paddock {
namespace {

constexpr std::string_view hidden_prefix = ".paddock-";
constexpr std::size_t hidden_letters = 8;

}  // namespace

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("make", "a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::pair<Fd, Fd>> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os_error("make", "a socket pair");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return os_error("open", path);
  return fd;
}

Fd open_beneath(const Fd& folder, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<unsigned>(flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                     .mode = 0,
                     .resolve = RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  return Fd(static_cast<int>(::syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how)));
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string path_of(const Fd& fd, std::string_view name) {
  return "/proc/self/fd/" + std::to_string(fd.get()) + "/" + std::string(name);
}

std::string read_link(const Fd& folder, const std::string& name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

Result<std::string> read_up_to(int fd, std::size_t limit, std::string_view name) {
  std::string bytes;
  while (bytes.size() < limit) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(limit, std::max<std::size_t>(4096, 2 * had)));
    const ssize_t count = ::read(fd, &bytes[had], bytes.size() - had);
    if (count < 0 && errno != EINTR) return os_error("read", name);
    bytes.resize(had + std::max<ssize_t>(count, 0));
    if (count == 0) break;
  }
  return bytes;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto fd = open_file(path, O_RDONLY);
  if (!fd) return fd.error();
  return read_up_to(fd->get(), limit, path);
}

Result<> write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd wanted{.fd = fd, .events = POLLOUT, .revents = 0};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return os_error("write", name);
    }
  }
  return {};
}

Result<> write_control(const std::string& path, std::string_view bytes) {
  const auto fd = open_file(path, O_WRONLY);
  if (!fd) return fd.error();
  if (::write(fd->get(), bytes.data(), bytes.size()) < 0) return os_error("write", path);
  return {};
}

std::string hidden_name() { return std::string(hidden_prefix) + random_text(hidden_letters); }

bool is_hidden_name(std::string_view name) {
  return name.starts_with(hidden_prefix) && name.size() == hidden_prefix.size() + hidden_letters;
}

void remove_drafts(const std::string& folder) {
  for (const auto& name : list_folder(folder)) {
    if (is_hidden_name(name)) ::unlink((std::filesystem::path(folder) / name).c_str());
  }
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode, Owner owner) {
  const std::string draft = path.substr(0, path.rfind('/') + 1) + hidden_name();
  const Fd fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return os_error("write", path);
  Undo remove([&] { ::unlink(draft.c_str()); });

  RETURN_IF_ERROR(write_all(fd.get(), bytes, path));
  if (::fchown(fd.get(), owner.user, owner.group) != 0 || ::fchmod(fd.get(), mode) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    return os_error("replace", path);
  }
  remove.dismiss();
  return {};
}

Result<> replace_file_durably(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path.substr(0, path.rfind('/') + 1) + hidden_name();
  const Undo remove([&] { ::unlink(draft.c_str()); });
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return os_error("write", path);
  RETURN_IF_ERROR(write_all(file.get(), bytes, path));
  if (::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0)
    return os_error("replace", path);
  return sync_with_folder(path);
}

Result<> sync_with_folder(const std::string& path) {
  const auto synced = sync_path(path);
  return synced ? sync_path(std::filesystem::absolute(path).parent_path()) : synced;
}

std::int64_t free_bytes(const std::string& path) {
  struct statvfs disk{};
  return ::statvfs(path.c_str(), &disk) == 0
             ? static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize)
             : 0;
}

Result<> sync_path(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  if (!file) return file.error();
  return ::fsync(file->get()) == 0 ? Result<>() : os_error("sync", path);
}

Result<> sync_file_system(const std::string& folder) {
  const auto opened = open_file(folder, O_DIRECTORY);
  if (!opened) return opened.error();
  return ::syncfs(opened->get()) == 0 ? Result<>() : os_error("sync", folder);
}

Result<> make_folder(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  const auto slash = path.find_last_of('/');
  if (errno == ENOENT && slash != 0 && slash != std::string::npos) {
    RETURN_IF_ERROR(make_folder(path.substr(0, slash)));
    if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return os_error("make the folder", path);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(path, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> list_folder(const Fd& folder) {
  return folder ? list_folder(path_of(folder)) : std::vector<std::string>();
}

Result<> remove_tree(const std::string& path) {
  const auto done = TreeRemoval(path).advance(SIZE_MAX);
  return done ? Result<>() : done.error();
}

Result<bool> TreeRemoval::advance(std::size_t entries) {
  if (!folder_) {
    const std::filesystem::path whole(path_);
    auto parent = open_file(whole.has_parent_path() ? whole.parent_path() : ".", O_DIRECTORY);
    if (!parent)
      return parent.error().code == Code::not_found ? Result<bool>(true) : parent.error();
    folder_ = std::move(*parent);
    remaining_ = {{whole.filename()}};
  }
  for (; entries > 0 && !remaining_.front().empty(); --entries) {
    if (!remove_next()) return os_error("remove", path_, "Unmount whatever is mounted below it.");
  }
  return remaining_.front().empty();
}

// A sandbox decides how deep its tree is, so this holds one descriptor and does not recurse.
// Nothing may rename folders in the tree meanwhile: the way back up is "..".
bool TreeRemoval::remove_next() {
  int flags = 0;
  if (remaining_.back().empty()) {
    remaining_.pop_back();
    folder_ = Fd(::openat(folder_.get(), "..", O_DIRECTORY | O_CLOEXEC));
    flags = AT_REMOVEDIR;
  }
  const std::string& name = remaining_.back().back();
  if (::unlinkat(folder_.get(), name.c_str(), flags) == 0 || errno == ENOENT) {
    remaining_.back().pop_back();
    return true;
  }
  if (errno != EISDIR) return false;
  folder_ = open_beneath(folder_, name, O_DIRECTORY);
  if (folder_) remaining_.push_back(list_folder(folder_));
  return static_cast<bool>(folder_);
}

}  // namespace paddock
