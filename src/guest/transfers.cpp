#include "guest/transfers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <filesystem>
#include <set>

#include "archive/packer.h"
#include "base/clock.h"
#include "guest/file_details.h"
#include "guest/files.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

// The kernel makes some files up as they are read, so only a copy of one has a size.
Result<Fd> open_with_size(const std::string& path) {
  auto file = open_regular(path);
  struct statfs system{};
  if (!file || ::fstatfs(file->get(), &system) != 0) return file;
  constexpr std::array made_up{PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC,
                               CGROUP2_SUPER_MAGIC};
  if (std::ranges::count(made_up, system.f_type) == 0) return file;
  const auto content = read_up_to(file->get(), wire::max_file_bytes + 1, path);
  if (!content) return content.error();
  if (std::ssize(*content) > wire::max_file_bytes)
    return Error{Code::too_large, "the kernel gives over 16 MiB for " + quote(path),
                 "Copy the part that you need to a file first."};
  Fd copy(::memfd_create("copy", MFD_CLOEXEC));
  RETURN_IF_ERROR(write_all(copy.get(), *content, path));
  return copy;
}

Task<Result<>> read_into(Stream& body, std::function<Result<>(std::string_view)> take) {
  std::string piece;
  while (true) {
    piece.clear();
    const auto count = co_await body.read(piece, wire::window_bytes);
    if (!count) co_return count.error();
    if (*count == 0) co_return Result<>();
    CO_RETURN_IF_ERROR(take(piece));
  }
}

// What a host mounts in a root. A layer that is laid over a running one must not touch even the
// mount points, whereas its /work is meant for the workspace.
bool is_mounted(const wire::SendTree& request, const TreeItem& item) {
  if (request.as_layer)
    return std::ranges::count(Names{"proc", "sys", "dev", ".paddock"}, item.path) > 0;
  return std::ranges::any_of(Names{"proc/", "sys/", "dev/", "work/", ".paddock/"},
                             [&](auto folder) { return item.path.starts_with(folder); });
}

Packer packer_for(const wire::SendTree& request, Fd root) {
  if (!request.as_image) return Packer(walk_tree(std::move(root)));
  return Packer(walk_tree(std::move(root), std::bind_front(&is_mounted, request)),
                request.as_layer ? Packer::Kind::layer : Packer::Kind::exact);
}

// Paths, with all the folders that lead to them.
class PathSet {
 public:
  void add(const Names& names) {
    for (auto end = names.end();
         end != names.begin() && paths_.insert(join({names.begin(), end}, "/")).second;)
      --end;
  }

  // What `folder` has besides them and .git. A folder stands for all that is in it.
  [[nodiscard]] Result<Strings> others_in(const std::string& folder,
                                          const std::set<std::string>& passed_over = {}) const {
    auto root = open_file(folder, O_DIRECTORY);
    if (!root) return root.error();
    Strings others;
    const TreeItems next = walk_tree(std::move(*root), [&](const TreeItem& item) {
      if (item.name == ".git" || passed_over.contains(item.path)) return true;
      if (!paths_.contains(item.path)) others.push_back(item.path);
      return !paths_.contains(item.path);
    });
    while (true) {
      const auto item = next();
      if (!item) return item.error();
      if (!*item) return others;
    }
  }

 private:
  std::set<std::string> paths_;
};

Result<> remove_others(const std::string& folder, PathSet received, const Strings& named) {
  const std::string list_file = fmt::format("{}/{}", folder, wire::kept_paths_file);
  const std::string listed = read_file(list_file, 256 * mib).value_or("");
  ::unlink(list_file.c_str());
  std::set<std::string> kept(named.begin(), named.end());
  for (const auto path : split(listed, '\0')) kept.emplace(path);
  for (const auto& path : kept) received.add(split(path, '/'));
  const auto others = received.others_in(folder, kept);
  if (!others) return others.error();
  for (const auto& path : *others) RETURN_IF_ERROR(remove_tree(fmt::format("{}/{}", folder, path)));
  return {};
}

Result<AtomicFile> begin_received_file(const std::string& path, const wire::ReceiveFile& request) {
  const auto owner = owner_named(request.owner);
  if (!owner) return owner.error();
  if (!request.owner.empty() && !path.ends_with('/')) RETURN_IF_ERROR(make_parents(path, *owner));
  auto draft = begin_file(path, request.mode);
  if (!draft) return draft;
  if (!request.owner.empty() && ::fchown(draft->fd(), owner->user, owner->group) != 0)
    return os_error("change the owner of", path);
  RETURN_IF_ERROR(set_attributes(draft->fd(), request.attributes));
  return draft;
}

}  // namespace

Task<Result<wire::Moved>> send_file(wire::SendFile request, wire::Incoming& call) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  const auto file = as_account(*account, [&] { return open_with_size(request.path); });
  if (!file) co_return file.error();
  const std::int64_t size = std::max<std::int64_t>(::lseek(file->get(), 0, SEEK_END), 0);
  ::lseek(file->get(), request.offset, SEEK_SET);
  co_await call.emit({"size", {std::to_string(size)}});
  const auto wanted =
      std::clamp<std::int64_t>(size - request.offset, 0, request.length.value_or(size));
  for (std::int64_t left = wanted; left > 0 && !call.channel->closed();) {
    auto piece = read_piece(*file, left, request.path);
    if (!piece) co_return piece.error();
    left -= std::ssize(*piece);
    co_await call.emit({"data", {std::move(*piece)}});
  }
  co_return wire::Moved{1, wanted, request.path};
}

Task<Result<wire::Moved>> send_tree(wire::SendTree request, wire::Incoming& call) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto root = as_account(*account, [&] { return open_file(request.path, O_DIRECTORY); });
  if (!root) co_return root.error();
  Packer packer = packer_for(request, std::move(*root));
  while (!call.channel->closed()) {
    auto piece = as_account(*account, [&] { return packer.next(); });
    if (!piece) co_return piece.error();
    if (piece->empty()) break;
    co_await call.emit({"data", {std::move(*piece)}});
  }
  co_return wire::Moved{packer.tally().files, packer.tally().bytes, request.path};
}

Task<Result<wire::Moved>> receive(wire::ReceiveFile request, Stream& body) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  std::filesystem::path path = request.path;
  if (std::error_code ignored;
      !request.name.empty() && (!path.has_filename() || is_directory(path, ignored))) {
    path /= request.name;
  }
  auto draft = as_account(*account, [&] { return begin_received_file(path, request); });
  if (!draft) co_return draft.error();
  wire::Moved moved{.files = 1, .path = path};
  auto done = co_await read_into(body, [&](std::string_view piece) {
    moved.bytes += std::ssize(piece);
    return draft->write(piece);
  });
  if (done) done = as_account(*account, [&] { return draft->commit(); });
  if (!done) co_return done.error();
  co_return moved;
}

Task<Result<wire::Moved>> receive(wire::ReceiveTree request, Stream& body) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto root = as_account(*account, [&] {
    const auto made = make_folder(request.path);
    return made ? open_file(request.path, O_DIRECTORY) : made.error();
  });
  if (!root) co_return root.error();

  std::error_code ignored;
  const std::string real_path = std::filesystem::canonical(request.path, ignored);
  const auto kind = request.replaces_folders ? Unpacker::Kind::replacing : Unpacker::Kind::upload;
  Unpacker unpacker(std::move(*root), request.layer ? Unpacker::Kind::layer : kind);
  unpacker.left_out = request.left_out;
  const bool has_others =
      request.keeps_only || (request.lists_others && !list_folder(real_path).empty());
  const std::int64_t unchanged_since = unix_ms() - request.unchanged_for_ms;
  PathSet received;
  unpacker.before_entry = [&](const Fd& folder, const Names& path) {
    if (has_others) received.add(path);
    return request.unchanged_for_ms == 0
               ? Result<>()
               : expect_unchanged(path_of(folder, path.back()), unchanged_since);
  };
  auto done = co_await read_into(body, [&](std::string_view piece) {
    return as_account(*account, [&] { return unpacker.feed(piece); });
  });
  if (done) done = unpacker.finish();
  if (done && request.keeps_only) done = remove_others(real_path, received, *request.keeps_only);
  if (!done) co_return done.error();

  wire::Moved moved{unpacker.tally().files, unpacker.tally().bytes, real_path};
  if (!request.lists_others) co_return moved;
  const auto others = has_others ? received.others_in(real_path) : Strings();
  if (others && std::ssize(to_text(encode(*others))) <= wire::max_others_bytes)
    moved.others = *others;
  co_return moved;
}

}  // namespace paddock::guest
