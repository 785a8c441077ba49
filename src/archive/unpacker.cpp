#include "archive/unpacker.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "archive/file_capabilities.h"

namespace paddock {
namespace {

using Type = TarEntry::Type;

constexpr std::string_view whiteout = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";

// A sandbox has 65,536 ids. Any other becomes nobody.
Owner owner_of(const TarEntry& entry) {
  const auto id = [](std::int64_t wanted) {
    return static_cast<uid_t>(wanted < 65'536 ? wanted : 65'534);
  };
  return {id(entry.user), id(entry.group)};
}

mode_t type_at(const Fd& folder, const std::string& name) {
  struct stat info{};
  return ::fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 ? info.st_mode : 0;
}

}  // namespace

Symlinks Unpacker::links() const {
  return kind_ == Kind::download ? Symlinks::refused : Symlinks::followed_inside;
}

mode_t Unpacker::mode_of(const TarEntry& entry) const {
  const auto mode = static_cast<mode_t>(entry.mode) & 07777U;
  if (kind_ == Kind::download) return (mode & 0777U & ~umask_) | 0600U;
  return is_exact() ? mode : mode & 0777U;
}

Result<> Unpacker::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto piece = parser_.take(bytes);
    if (!piece) return piece.error();
    if (const auto& entry = piece->entry) {
      RETURN_IF_ERROR(begin(*entry));
    }
    if (!draft_) continue;
    tally_.bytes += std::ssize(piece->content);
    RETURN_IF_ERROR(draft_->write(piece->content));
    if (!piece->entry_ends) continue;
    RETURN_IF_ERROR(draft_->commit(draft_entry_.modified_unix));
    draft_.reset();
    if (!is_exact() || draft_entry_.capabilities.empty()) continue;
    RETURN_IF_ERROR(write_file_capabilities(path_of(*folder_, split(draft_entry_.path, '/').back()),
                                            draft_entry_.capabilities));
  }
  return {};
}

Result<> Unpacker::begin(const TarEntry& entry) {
  auto names = plain_names(entry.path);
  if (!names) return names.error();
  const bool in_git = kind_ == Kind::download && enters_git(*names);
  left_git_out_ = left_git_out_ || in_git;
  const auto holds_entry = [&](const std::string& path) {
    return (join(*names, "/") + "/").starts_with(path + "/");
  };
  if (names->empty() || in_git || std::ranges::any_of(left_out, holds_entry)) return {};

  const std::string name(names->back());
  RETURN_IF_ERROR(enter({names->begin(), names->end() - 1}));
  if (before_entry) RETURN_IF_ERROR(before_entry(*folder_, *names));
  if (kind_ == Kind::layer) {
    if (name.starts_with(whiteout)) return white_out(name);
    in_layer_.insert(folder_path_ + "/" + name);
  }
  if (kind_ == Kind::layer || kind_ == Kind::replacing) RETURN_IF_ERROR(clear_way(entry, name));
  if (entry.type != Type::folder && entry.type != Type::other) ++tally_.files;
  return create(entry, name);
}

Result<> Unpacker::enter(const Names& names) {
  std::string path;
  for (const auto name : names) {
    path.append("/").append(name);
    if (kind_ == Kind::layer) in_layer_.insert(path);
  }
  if (folder_ && path == folder_path_) return {};
  if (kind_ == Kind::replacing) clear_way_to_folder(names);
  auto folder = open_confined(root_, names, links(), IfMissing::create);
  if (!folder) return folder.error();
  folder_ = std::move(*folder);
  folder_path_ = std::move(path);
  return {};
}

Result<> Unpacker::create(const TarEntry& entry, const std::string& name) {
  const Owner owner = is_exact() ? owner_of(entry) : Owner{};
  const int folder = folder_->get();
  Result<> made;
  switch (entry.type) {
    case Type::file: {
      auto draft = AtomicFile::begin(folder_, name, quote(entry.path), mode_of(entry), owner);
      if (!draft) return draft.error();
      draft_.emplace(std::move(*draft));
      draft_entry_ = entry;
      return {};
    }
    case Type::folder:
      // One who is not root must be able to fill it.
      if (::mkdirat(folder, name.c_str(), mode_of(entry) | 0700U) != 0 && errno != EEXIST) {
        return os_error("make the folder", quote(entry.path));
      }
      if (is_exact() && ::fchmodat(folder, name.c_str(), mode_of(entry), 0) != 0)
        return os_error("set the mode of", quote(entry.path));
      break;
    case Type::symlink:
      made = place_symlink(*folder_, name, entry.target);
      break;
    case Type::hard_link:
      return link(entry.target, name);
    case Type::other:
      return {};
  }
  if (made && is_exact() &&
      ::fchownat(folder, name.c_str(), owner.user, owner.group, AT_SYMLINK_NOFOLLOW) != 0) {
    return os_error("set the owner of", quote(entry.path));
  }
  return made;
}

Result<> Unpacker::link(const std::string& target, const std::string& name) {
  auto names = plain_names(target);
  if (!names) return names.error();
  if (names->empty() || (kind_ == Kind::download && enters_git(*names))) {
    return Error{Code::denied, "a hard link to " + quote(target) + " is refused", "Leave it out."};
  }
  const std::string original(names->back());
  names->pop_back();
  const auto folder = open_confined(root_, *names, links(), IfMissing::fail);
  if (!folder) return folder.error();
  const std::string hidden = hidden_name();
  const bool made =
      ::linkat((*folder)->get(), original.c_str(), folder_->get(), hidden.c_str(), 0) == 0 &&
      ::renameat(folder_->get(), hidden.c_str(), folder_->get(), name.c_str()) == 0;
  const auto outcome = made ? Result<>() : os_error("link to", quote(target));
  ::unlinkat(folder_->get(), hidden.c_str(), 0);
  return outcome;
}

// An archive need not list its folders.
void Unpacker::clear_way_to_folder(const Names& names) const {
  Fd folder = open_beneath(root_, ".", O_DIRECTORY);
  for (const auto name : names) {
    if (::unlinkat(folder.get(), std::string(name).c_str(), 0) == 0) return;
    folder = open_beneath(folder, std::string(name), O_DIRECTORY);
  }
}

Result<> Unpacker::clear_way(const TarEntry& entry, const std::string& name) {
  const mode_t old = type_at(*folder_, name);
  if (old == 0 || S_ISDIR(old) == (entry.type == Type::folder)) return {};
  return remove_tree(path_of(*folder_, name));
}

Result<> Unpacker::white_out(const std::string& name) {
  if (name == opaque_whiteout) return hide_lower(*folder_, folder_path_);
  const std::string hidden = name.substr(whiteout.size());
  if (hidden.empty() || hidden == "." || hidden == "..") {
    return Error{Code::denied, "the whiteout " + quote(name) + " leads out of its folder", {}};
  }
  return in_layer_.contains(folder_path_ + "/" + hidden) ? Result<>()
                                                         : remove_tree(path_of(*folder_, hidden));
}

// Removes all that earlier layers left in a folder.
Result<> Unpacker::hide_lower(const Fd& folder, const std::string& path) {
  for (const auto& name : list_folder(folder)) {
    const std::string child = std::string(path).append("/").append(name);
    auto hidden = in_layer_.contains(child)
                      ? hide_lower(open_beneath(folder, name, O_DIRECTORY), child)
                      : remove_tree(path_of(folder, name));
    if (!hidden) return hidden;
  }
  return {};
}

}  // namespace paddock
