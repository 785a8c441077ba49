#include "client/checkout.h"

#include <fcntl.h>

#include <filesystem>
#include <set>

#include "archive/ignore.h"
#include "base/text.h"
#include "base/units.h"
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
  explicit Ignored(std::string top) : top_(std::move(top)) {
    if (has_detached_git(top_)) by_git_.emplace(".git");
    enter("", true, false);
  }

  bool operator()(const TreeItem& item) {
    while (!item.path.starts_with(levels_.back().prefix)) {
      rules_.truncate(levels_.back().rules_above);
      levels_.pop_back();
    }
    const bool is_folder = S_ISDIR(item.info.st_mode);
    if (by_git_.contains(item.path)) return true;
    if (("/" + item.path + "/").find("/.git/") != std::string::npos) return false;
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
    Command git{.argv = {"git", "-C", top_ + "/" + prefix, "-c", "core.fsmonitor=false", "ls-files",
                         "-z", "--others", "--ignored", "--exclude-standard", "--directory"},
                .environment = current_environment()};
    // In a git hook, these would point it at another repository.
    std::erase_if(git.environment, [](const std::string& entry) {
      return entry.starts_with("GIT_") && !entry.starts_with("GIT_CONFIG");
    });
    const auto listed = output_of(git, 256 * mib);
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

bool has_detached_git(const std::string& folder) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder + "/.git", ignored);
}

Result<TreeItems> walk_checkout(const std::string& folder) {
  auto root = open_file(folder, O_DIRECTORY);
  if (!root) return root.error();
  return walk_tree(std::move(*root), Ignored(folder));
}

}  // namespace paddock::client
