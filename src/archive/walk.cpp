#include "archive/walk.h"

#include <fcntl.h>

#include <ctime>

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::size_t max_depth = 256;

struct Level {
  Folder folder;
  std::string prefix;
  std::vector<std::string> names = list_folder(*folder);
  std::size_t next = 0;
};

class Walk {
 public:
  Walk(Fd root, std::function<bool(const TreeItem&)> leave_out)
      : levels_{{std::make_shared<Fd>(std::move(root)), ""}}, leave_out_(std::move(leave_out)) {}

  Result<std::optional<TreeItem>> operator()() {
    while (!levels_.empty()) {
      Level& level = levels_.back();
      if (level.next == level.names.size()) {
        levels_.pop_back();
        continue;
      }
      const std::string& name = level.names[level.next++];
      TreeItem item{level.folder, name, level.prefix + name};
      if (::fstatat(item.folder->get(), name.c_str(), &item.info, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno == ENOENT) continue;
        return os_error("examine", quote(item.path));
      }
      if (leave_out_ && leave_out_(item)) continue;
      RETURN_IF_ERROR(S_ISDIR(item.info.st_mode) ? enter(item) : Result<>());
      return item;
    }
    return std::nullopt;
  }

 private:
  Result<> enter(const TreeItem& item) {
    if (levels_.size() == max_depth) {
      return Error{Code::too_large, quote(item.path) + " is more than 256 folders deep",
                   "Move it."};
    }
    Fd folder(
        ::openat(item.folder->get(), item.name.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) return errno == ENOENT ? Result<>() : os_error("read", quote(item.path));
    levels_.push_back({std::make_shared<Fd>(std::move(folder)), item.path + "/"});
    return {};
  }

  std::vector<Level> levels_;
  std::function<bool(const TreeItem&)> leave_out_;
};

}  // namespace

TreeItem TreeItem::with_content(std::string path, std::string content) {
  TreeItem item{.path = std::move(path)};
  item.info.st_mode = S_IFREG | 0644;
  item.info.st_size = std::ssize(content);
  item.info.st_mtim.tv_sec = std::time(nullptr);
  item.content = std::move(content);
  return item;
}

TreeItems in_sequence(std::shared_ptr<std::deque<TreeItems>> parts) {
  return [parts = std::move(parts)]() -> Result<std::optional<TreeItem>> {
    for (; !parts->empty(); parts->pop_front()) {
      auto item = parts->front()();
      if (!item || *item) return item;
    }
    return std::nullopt;
  };
}

TreeItems only(TreeItem item) {
  return [left = std::optional(std::move(item))]() mutable -> Result<std::optional<TreeItem>> {
    return std::exchange(left, std::nullopt);
  };
}

TreeItems below(std::string prefix, TreeItems items) {
  return [prefix = std::move(prefix), items = std::move(items)] {
    auto next = items();
    if (!next) return next;
    if (std::optional<TreeItem>& item = *next) item->path.insert(0, prefix);
    return next;
  };
}

TreeItems walk_tree(Fd root, std::function<bool(const TreeItem&)> leave_out) {
  return Walk(std::move(root), std::move(leave_out));
}

}  // namespace paddock
