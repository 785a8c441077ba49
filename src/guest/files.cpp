#include "guest/files.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/clock.h"
#include "base/files.h"
#include "guest/edit.h"

namespace paddock::guest {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_entries = 2000;
constexpr std::size_t max_listing_bytes = 256 * kib;
constexpr auto missing_remedy = "Check the path; a relative one starts where commands run.";

// Opening a FIFO or a device could block the guest for ever.
Result<> expect_regular(const std::string& path, const struct stat& info) {
  if (S_ISREG(info.st_mode)) return {};
  if (S_ISDIR(info.st_mode)) {
    return Error{Code::invalid_argument, path + " is a folder", "List it, or name a file in it."};
  }
  return Error{Code::invalid_argument, path + " is not a regular file", "Use a command for it."};
}

// Where a write must go so that links stay links. The target need not exist.
Result<std::string> follow_links(const std::string& path) {
  constexpr int max_links = 40;
  fs::path place = path;
  for (int hops = 0; hops < max_links; ++hops) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(place, not_a_link);
    if (not_a_link) return place.string();
    place = place.parent_path() / target;
  }
  errno = ELOOP;
  return os_error("write", path, "Remove the loop of links.");
}

// A user may be able to write a file, but not to put another with the same owner in its place.
bool must_write_in_place(const std::string& path) {
  const auto target = follow_links(path);
  struct stat old{};
  const auto user = static_cast<uid_t>(::setfsuid(-1));  // This only asks.
  if (user == 0 || !target || ::stat(target->c_str(), &old) != 0 || !S_ISREG(old.st_mode))
    return false;
  const fs::path folder = fs::path(*target).parent_path();
  return old.st_uid != user || ::faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0;
}

Result<> write_in_place(const std::string& path, std::string_view content) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  // The room comes first, so that a full disk leaves the old content whole.
  if (!file || (!content.empty() &&
                ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, std::ssize(content)) != 0 &&
                errno != EOPNOTSUPP))
    return os_error("write", path);
  RETURN_IF_ERROR(write_all(file.get(), content, path));
  return ::ftruncate(file.get(), std::ssize(content)) == 0 ? Result<>() : os_error("write", path);
}

Result<> write(const std::string& path, std::string_view content, std::optional<mode_t> mode = {}) {
  if (must_write_in_place(path)) return write_in_place(path, content);
  auto draft = begin_file(path, mode);
  if (!draft) return draft.error();
  RETURN_IF_ERROR(draft->write(content));
  return draft->commit();
}

std::optional<wire::FileEntry> describe(const fs::path& root, const fs::path& name) {
  struct stat info{};
  if (::lstat((root / name).c_str(), &info) != 0) return std::nullopt;
  std::error_code not_a_link;
  return wire::FileEntry{.name = name,
                         .type = file_type_of(info.st_mode),
                         .size = S_ISDIR(info.st_mode) ? 0 : info.st_size,
                         .modified_unix_ms = info.st_mtim.tv_sec * 1000,
                         .target = fs::read_symlink(root / name, not_a_link)};
}

}  // namespace

std::string file_type_of(mode_t mode) {
  if (S_ISREG(mode)) return "file";
  if (S_ISDIR(mode)) return "directory";
  return S_ISLNK(mode) ? "symlink" : "other";
}

Result<Fd> open_regular(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info{};
  if (!file || ::fstat(file.get(), &info) != 0) return os_error("read", path, missing_remedy);
  RETURN_IF_ERROR(expect_regular(path, info));
  return file;
}

Result<AtomicFile> begin_file(const std::string& path, std::optional<mode_t> mode) {
  if (path.ends_with('/')) {
    return Error{Code::invalid_argument, path + " names a folder", "End the path in a file name."};
  }
  const auto target = follow_links(path);
  if (!target) return target.error();
  struct stat old{};
  if (::stat(target->c_str(), &old) != 0) return AtomicFile::at(*target, mode.value_or(0644));
  RETURN_IF_ERROR(expect_regular(path, old));
  // A rename would replace even a file that its user may not write.
  if (::faccessat(AT_FDCWD, target->c_str(), W_OK, AT_EACCESS) != 0) return os_error("write", path);
  return AtomicFile::at(*target, mode.value_or(old.st_mode & 07777U), {old.st_uid, old.st_gid});
}

Result<> expect_unchanged(const std::string& path, std::int64_t since_unix_ms) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0 || S_ISDIR(info.st_mode) ||
      (1000 * info.st_ctim.tv_sec) + (info.st_ctim.tv_nsec / 1'000'000) < since_unix_ms)
    return {};
  return Error{Code::conflict,
               quote(fs::path(path).filename().string()) + " is being changed in the sandbox",
               "Try again when nothing writes to it."};
}

Result<TreeRemoval> begin_removal(const wire::RemoveFile& request) {
  if (request.unchanged_for_ms > 0)
    RETURN_IF_ERROR(expect_unchanged(request.path, unix_ms() - request.unchanged_for_ms));
  const fs::path path = request.path.substr(0, request.path.find_last_not_of('/') + 1);
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) return os_error("delete", request.path, missing_remedy);
  if (path.filename() == "." || path.filename() == ".." || path == wire::workspace_path ||
      path == "/work") {
    return Error{Code::invalid_argument, request.path + " cannot be deleted",
                 "Name what is in it."};
  }
  return TreeRemoval(path);
}

Result<wire::FileEntry> perform(const wire::StatFile& request) {
  struct stat info{};
  if (::stat(request.path.c_str(), &info) != 0)
    return os_error("find", request.path, missing_remedy);
  return wire::FileEntry{.name = request.path,
                         .type = file_type_of(info.st_mode),
                         .size = S_ISDIR(info.st_mode) ? 0 : info.st_size,
                         .modified_unix_ms = info.st_mtim.tv_sec * 1000,
                         .mode = info.st_mode & 0777U};
}

Result<wire::ReadFile::Reply> perform(const wire::ReadFile& request) {
  const auto opened = open_regular(request.path);
  if (!opened) return opened.error();
  const Fd& file = *opened;
  struct stat info{};
  ::fstat(file.get(), &info);
  if (request.offset > 0 && ::lseek(file.get(), request.offset, SEEK_SET) < 0) {
    return os_error("seek in", request.path, "Give an offset within the file.");
  }

  // Files in /proc claim to be empty, so only reading one byte more tells whether there is more.
  auto content = read_up_to(file.get(), request.max_bytes + 1, request.path);
  if (!content) return content.error();
  const bool more = std::ssize(*content) > request.max_bytes;
  if (more) content->pop_back();
  return wire::ReadFile::Reply{
      .content = {std::move(*content)}, .size = info.st_size, .more = more};
}

std::string text_of_file(const std::string& path) {
  const auto file = perform(wire::ReadFile{.path = path, .max_bytes = wire::max_file_bytes});
  return file ? file->content.data : "";
}

Result<Empty> perform(const wire::WriteFile& request) {
  RETURN_IF_ERROR(write(request.path, request.content.data, request.mode));
  return Empty{};
}

Result<std::int64_t> perform(const wire::EditFile& request) {
  return perform(wire::ApplyEdits{request.path, {request}});
}

Result<std::int64_t> perform(const wire::ApplyEdits& request) {
  const auto file =
      perform(wire::ReadFile{.path = request.path, .max_bytes = wire::max_file_bytes});
  if (!file) return file.error();
  if (file->more) {
    return Error{Code::too_large, request.path + " is over " + format_size(wire::max_file_bytes),
                 "Use sed in a command."};
  }
  const auto edited = apply_edits(file->content.data, request.edits);
  if (!edited) return edited.error().during(request.path);
  RETURN_IF_ERROR(write(request.path, edited->content));
  return edited->replacements;
}

Result<wire::ListFiles::Reply> perform(const wire::ListFiles& request) {
  if (const Fd folder(::open(request.path.c_str(), O_DIRECTORY | O_CLOEXEC)); !folder) {
    return os_error("list", request.path, errno == ENOTDIR ? "Read it instead." : missing_remedy);
  }
  std::error_code ignored;
  wire::ListFiles::Reply listing{.real_path = fs::canonical(request.path, ignored)};

  // Level by level, so that one huge folder cannot crowd out its siblings.
  std::size_t bytes = 0;
  std::deque<std::pair<fs::path, std::int64_t>> folders{{"", 1}};
  for (; !folders.empty() && !listing.truncated; folders.pop_front()) {
    const auto [folder, depth] = folders.front();
    for (const auto& name : list_folder(request.path / folder)) {
      listing.truncated = listing.entries.size() == max_entries || bytes > max_listing_bytes;
      if (listing.truncated) break;
      auto entry = describe(request.path, folder / name);
      if (!entry) continue;
      if (entry->type == "directory" && depth < request.depth) {
        folders.emplace_back(entry->name, depth + 1);
      }
      bytes += entry->name.size() + entry->target.size();
      listing.entries.push_back(std::move(*entry));
    }
  }
  std::ranges::sort(listing.entries, {}, &wire::FileEntry::name);
  return listing;
}

}  // namespace paddock::guest
