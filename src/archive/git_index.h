#pragma once

#include <set>
#include <string>

namespace paddock {

// The files that git tracks, which no rule ignores.
class TrackedFiles {
 public:
  // `folder` is where the repository stands: empty, or a relative path that ends in a slash.
  // `index` is its .git/index, of version 2 to 4 with SHA-1. It may be hostile.
  void add(std::string_view folder, std::string_view index);

  // Whether it is such a file, or a folder with one.
  [[nodiscard]] bool holds(const std::string& path) const;

 private:
  std::set<std::string> paths_;
  std::size_t bytes_ = 0;
};

}  // namespace paddock
