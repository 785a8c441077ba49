#include "archive/packer.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "archive/file_capabilities.h"

namespace paddock {

Result<std::string> read_piece(const Fd& file, std::int64_t left, std::string_view name) {
  std::string piece(std::min(left, transfer_piece_bytes), '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), piece.data(), piece.size()));
  if (count < 0) return os_error("read", name);
  if (count == 0 && left > 0) {
    return Error{Code::conflict, quote(name) + " shrank while it was read",
                 "Try again when nothing writes to it."};
  }
  piece.resize(count);
  return piece;
}

Result<std::string> Packer::next() {
  std::string out;
  while (!ended_ && std::ssize(out) < transfer_piece_bytes) {
    if (left_ > 0) {
      RETURN_IF_ERROR(go_on(out));
      continue;
    }
    const auto found = items_();
    if (!found) return found.error();
    if (const std::optional<TreeItem>& item = *found) {
      RETURN_IF_ERROR(begin(*item, out));
    } else {
      ended_ = true;
      append_tar_end(out);
    }
  }
  return out;
}

Result<> Packer::begin(const TreeItem& item, std::string& out) {
  const struct stat& info = item.info;
  const bool is_exact = kind_ != Kind::plain;
  entry_ = {.path = item.path,
            .mode = info.st_mode & (is_exact ? 07777U : 0777U),
            .user = is_exact ? info.st_uid : 0,
            .group = is_exact ? info.st_gid : 0,
            .modified_unix = info.st_mtim.tv_sec};
  if (item.content) {
    entry_.size = info.st_size;
  } else if (S_ISDIR(info.st_mode)) {
    entry_.type = TarEntry::Type::folder;
    entry_.path += '/';
  } else if (S_ISLNK(info.st_mode)) {
    entry_.type = TarEntry::Type::symlink;
    entry_.target = read_link(*item.folder, item.name);
  } else if (S_ISREG(info.st_mode)) {
    if (auto begun = begin_file(item); !begun)
      return begun.error().code == Code::not_found ? Result<>() : begun;
  } else if (kind_ == Kind::layer && S_ISCHR(info.st_mode) && info.st_rdev == 0) {
    entry_.path.insert(entry_.path.size() - item.name.size(), ".wh.");
  } else {
    return {};
  }
  tally_.files += S_ISDIR(info.st_mode) ? 0 : 1;
  append_tar_header(out, entry_);
  if (item.content) append_tar_padding(out += *item.content, entry_.size);
  if (kind_ == Kind::layer && S_ISDIR(info.st_mode) &&
      ::lgetxattr(path_of(*item.folder, item.name).c_str(), "user.overlay.opaque", nullptr, 0) >
          0) {
    append_tar_header(out, {.path = entry_.path + ".wh..wh..opq"});
  }
  return {};
}

Result<> Packer::begin_file(const TreeItem& item) {
  struct stat info{};
  file_ = Fd(::openat(item.folder->get(), item.name.c_str(),
                      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file_ || ::fstat(file_.get(), &info) != 0) return os_error("read", quote(item.path));
  if (kind_ != Kind::plain && info.st_nlink > 1) {
    if (const auto [first, is_new] = linked_.try_emplace({info.st_dev, info.st_ino}, item.path);
        !is_new) {
      entry_.type = TarEntry::Type::hard_link;
      entry_.target = first->second;
      return {};
    }
  }
  if (kind_ != Kind::plain) entry_.capabilities = read_file_capabilities(file_);
  left_ = entry_.size = info.st_size;
  return {};
}

Result<> Packer::go_on(std::string& out) {
  const auto piece = read_piece(file_, left_, entry_.path);
  if (!piece) return piece.error();
  out += *piece;
  left_ -= std::ssize(*piece);
  tally_.bytes += std::ssize(*piece);
  if (left_ == 0) append_tar_padding(out, entry_.size);
  return {};
}

}  // namespace paddock
