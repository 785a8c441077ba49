#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddock {

// The .gitignore files on the way down a tree, as git reads them.
class IgnoreRules {
 public:
  // `folder` is where the file stands: empty, or a relative path that ends in a slash.
  void add(std::string_view folder, std::string_view text);
  // Forgets what was added since there were `count` rules.
  void truncate(std::size_t count) { rules_.resize(count); }
  [[nodiscard]] std::size_t size() const { return rules_.size(); }

  // `path` must lie below every folder whose rules are held. The last rule that matches decides.
  [[nodiscard]] bool ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    std::size_t folder_length = 0;
    std::vector<std::string> parts;  // "**" stands for any number of folders.
    bool negated = false;
    bool folders_only = false;
  };
  std::vector<Rule> rules_;
};

}  // namespace paddock
