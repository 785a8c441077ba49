#include "client/checkout.h"

#include <fcntl.h>

#include <filesystem>
#include <set>

#include "archive/ignore.h"
#include "base/text.h"
#include "base/units.h"
#include "client/git_folder.h"
#include "os/process.h"

namespace paddock::client {
namespace {

// A folder on the way down, with what it adds to the rules.
struct Level {
  std::string prefix;
  std::size_t rules_above = 0;
  bool git_answered = false;
};

class Ignored {
 public:
  explicit Ignored(std::string top) : top_(std::move(top)) { enter("", true, false); }

  bool operator()(const TreeItem& item) {
    while (!item.path.starts_with(levels_.back().prefix)) {
      rules_.truncate(levels_.back().rules_above);
      levels_.pop_back();
    }
    const bool is_folder = S_ISDIR(item.info.st_mode);
    if (by_git_.contains(item.path)) return true;
    const bool git_answered = levels_.back().git_answered;
    if (!git_answered && rules_.ignores(item.path, is_folder)) return true;
    if (is_folder) enter(item.path + "/", exists(top_ + "/" + item.path + "/.git"), git_answered);
    return false;
  }

 private:
  void enter(const std::string& prefix, bool is_repository, bool git_answered) {
    levels_.push_back({prefix, rules_.size(), is_repository ? ask_git(prefix) : git_answered});
    if (levels_.back().git_answered) return;
    for (const char* name : {".git/info/exclude", ".gitignore"}) {
      const std::string file = top_ + "/" + prefix + name;
      if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored))
        rules_.add(prefix, read_file(file).value_or(""));
    }
  }

  bool ask_git(const std::string& prefix) {
    const auto listed =
        output_of(git_command(top_ + "/" + prefix, {"ls-files", "-z", "--others", "--ignored",
                                                    "--exclude-standard", "--directory"}),
                  256 * mib);
    if (!listed) return false;
    const Names paths = split(*listed, '\0');
    if (paths == Names{"./"}) return false;  // It is itself ignored, by a repository around it.
    for (const auto path : paths) {
      by_git_.insert(prefix + std::string(path.substr(0, path.find_last_not_of('/') + 1)));
    }
    return true;
  }

  std::string top_;
  std::vector<Level> levels_;
  std::set<std::string> by_git_;
  IgnoreRules rules_;
};

}  // namespace

Result<TreeItems> walk_checkout(const std::string& folder, History history,
                                std::function<void(const std::string& path)> on_ignored) {
  auto root = open_file(folder, O_DIRECTORY);
  if (!root) return root.error();
  const auto parts = std::make_shared<std::deque<TreeItems>>();
  // The list owns this function, and so outlives it.
  auto leave_out = [&later = *parts, folder, history, on_ignored = std::move(on_ignored),
                    ignores = Ignored(folder)](const TreeItem& item) mutable {
    if (item.name != ".git") {
      const bool is_ignored = ignores(item);
      if (is_ignored && on_ignored) on_ignored(item.path);
      return is_ignored;
    }
    if (history == History::left_out) return true;
    const std::string prefix = item.path.substr(0, item.path.size() - item.name.size());
    for (TreeItems& part : git_folder_items(std::filesystem::path(folder) / prefix))
      later.push_back(below(prefix, std::move(part)));
    return true;
  };
  parts->push_back(walk_tree(std::move(*root), std::move(leave_out)));
  return in_sequence(parts);
}

}  // namespace paddock::client
