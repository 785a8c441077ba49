#include "guest/file_details.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>

#include "base/loop.h"
#include "guest/files.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

constexpr std::string_view attribute_prefix = "user.";
constexpr std::size_t entries_in_an_event = 200;

std::int64_t unix_ms_of(const timespec& time) {
  return (1000 * time.tv_sec) + (time.tv_nsec / 1'000'000);
}

// For the calls that give the size of their answer if they get no buffer.
template <class Read>
std::string read_sized(Read read) {
  std::string bytes(std::max<ssize_t>(read(nullptr, 0), 0), '\0');
  if (!bytes.empty()) bytes.resize(std::max<ssize_t>(read(bytes.data(), bytes.size()), 0));
  return bytes;
}

StringMap attributes_of(const std::string& path) {
  StringMap attributes;
  const std::string names = read_sized(std::bind_front(&::listxattr, path.c_str()));
  for (const std::string_view name : split(names, '\0')) {
    if (!name.starts_with(attribute_prefix)) continue;
    const std::string whole(name);
    attributes.emplace(name.substr(attribute_prefix.size()),
                       read_sized(std::bind_front(&::getxattr, path.c_str(), whole.c_str())));
  }
  return attributes;
}

std::filesystem::path without_last_slash(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.find_last_not_of('/') + 1, 1));
}

// A walk through a folder, depth first, that can be left and taken up again.
class FolderWalk {
 public:
  FolderWalk(const std::string& folder, std::int64_t depth) { enter(folder, depth); }

  [[nodiscard]] bool is_done() const { return waiting_.empty(); }

  std::vector<wire::FileDetails> next_entries() {
    std::vector<wire::FileDetails> entries;
    while (!is_done() && entries.size() < entries_in_an_event) {
      const Waiting next = std::move(waiting_.back());
      waiting_.pop_back();
      auto entry = describe_(next.path);
      if (!entry) continue;
      if (entry->type == "directory" && next.depth > 1) enter(next.path, next.depth - 1);
      entries.push_back(std::move(*entry));
    }
    return entries;
  }

 private:
  struct Waiting {
    std::string path;
    std::int64_t depth;
  };

  void enter(const std::filesystem::path& folder, std::int64_t depth) {
    const Strings names = list_folder(folder);
    for (const auto& name : names | std::views::reverse) waiting_.push_back({folder / name, depth});
  }

  FileDescriber describe_;
  std::vector<Waiting> waiting_;
};

}  // namespace

FileDescriber::FileDescriber()
    : users_(text_of_file("/etc/passwd")), groups_(text_of_file("/etc/group")) {}

Result<wire::FileDetails> FileDescriber::operator()(const std::string& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) {
    if (errno == ENOTDIR) errno = ENOENT;
    return os_error("find", path, "Check the path.");
  }
  std::string& owner = user_names_[info.st_uid];
  if (owner.empty()) owner = name_of_id(info.st_uid, users_);
  std::string& group = group_names_[info.st_gid];
  if (group.empty()) group = name_of_id(info.st_gid, groups_);
  wire::FileDetails details{.path = without_last_slash(path),
                            .type = file_type_of(info.st_mode),
                            .size = info.st_size,
                            .mode = info.st_mode & 07777U,
                            .uid = info.st_uid,
                            .gid = info.st_gid,
                            .owner = owner,
                            .group = group,
                            .modified_unix_ms = unix_ms_of(info.st_mtim),
                            .accessed_unix_ms = unix_ms_of(info.st_atim),
                            .changed_unix_ms = unix_ms_of(info.st_ctim),
                            .attributes = attributes_of(path)};
  if (!S_ISLNK(info.st_mode)) return details;

  std::error_code ignored;
  details.target = std::filesystem::read_symlink(path, ignored);
  if (::stat(path.c_str(), &info) == 0) {
    details.real_path = std::filesystem::canonical(path, ignored);
    details.target_type = file_type_of(info.st_mode);
    details.target_mode = info.st_mode & 07777U;
  }
  return details;
}

Result<Owner> owner_named(const std::string& name) {
  const auto named = account_named(name);
  if (!named) return named.error();
  const std::optional<Account>& account = *named;
  return account ? Owner{account->user, account->group} : Owner{};
}

Result<> make_parents(const std::string& path, Owner owner) {
  std::filesystem::path folder;
  for (const auto& part : without_last_slash(path).parent_path()) {
    folder /= part;
    if (::mkdir(folder.c_str(), 0755) == 0) {
      std::ignore = ::chown(folder.c_str(), owner.user, owner.group);
    } else if (errno != EEXIST) {
      return os_error("make", folder.string());
    }
  }
  return {};
}

Result<> set_attributes(int file, const StringMap& attributes) {
  for (const auto& [name, value] : attributes) {
    const std::string whole = std::string(attribute_prefix) + name;
    if (::fsetxattr(file, whole.c_str(), value.data(), value.size(), 0) != 0) {
      Error error = os_error("set the attribute", quote(name), "Use fewer, or shorter ones.");
      error.code = Code::invalid_argument;
      return error;
    }
  }
  return {};
}

Task<Result<wire::FileDetails>> describe_file(wire::DescribeFile request, wire::Incoming& call) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto details = as_account(*account, [&] { return FileDescriber()(request.path); });
  if (!details || request.depth == 0) co_return details;

  CO_RETURN_IF_ERROR(as_account(*account, [&] { return open_file(request.path, O_DIRECTORY); }));
  auto walk = as_account(*account, [&] { return FolderWalk(details->path, request.depth); });
  for (; !walk.is_done() && !call.channel->closed(); co_await sleep_for(0s)) {
    const auto entries = as_account(*account, [&] { return walk.next_entries(); });
    co_await call.emit({"entries", {to_text(encode(entries))}});
  }
  co_return details;
}

Result<wire::FileDetails> perform(const wire::MakeFolder& request) {
  const auto owner = owner_named(request.owner);
  if (!owner) return owner.error();
  const char* path = request.path.c_str();
  RETURN_IF_ERROR(make_parents(request.path, *owner));
  if (::mkdir(path, 0700) != 0) {
    Error error = os_error("make", request.path);
    if (std::error_code ignored;
        error.code == Code::conflict && !std::filesystem::is_directory(path, ignored))
      return Error{Code::invalid_argument, request.path + " exists, and is not a folder",
                   "Delete it, or choose another name."};
    return error;
  }
  if (::chown(path, owner->user, owner->group) != 0 || ::chmod(path, request.mode) != 0)
    return os_error("make", request.path);
  return FileDescriber()(request.path);
}

Result<bool> perform(const wire::RenameFile& request) {
  const auto owner = owner_named(request.owner);
  if (!owner) return owner.error();
  RETURN_IF_ERROR(FileDescriber()(request.path));
  RETURN_IF_ERROR(make_parents(request.to, *owner));
  if (::rename(request.path.c_str(), request.to.c_str()) == 0) return true;
  if (errno == EXDEV) return false;
  Error error = os_error("move to", request.to, "Choose another name.");
  if (error.code == Code::unavailable) error.code = Code::invalid_argument;
  return error;
}

Result<wire::FileDetails> perform(const wire::SetPermissions& request) {
  const char* path = request.path.c_str();
  if ((request.uid || request.gid) &&
      ::chown(path, request.uid.value_or(-1), request.gid.value_or(-1)) != 0)
    return os_error("change the owner of", request.path);
  if (request.mode && ::chmod(path, *request.mode) != 0)
    return os_error("change the mode of", request.path);
  return FileDescriber()(request.path);
}

}  // namespace paddock::guest
