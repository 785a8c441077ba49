#pragma once

// A sandbox writes its .gitignore files and its git index, and the operator that compares its files
// is root. So they are parsed in a process of their own, which has no privilege and can make no
// system call but to read, to write and to allocate.

#include "base/fd.h"
#include "os/process.h"

namespace paddock {

inline constexpr auto match_ignored_option = "--match-ignored";

// One folder of a walk that visits each folder before those in it.
struct IgnoreQuery {
  std::string folder;     // Empty, or a relative path that ends in a slash.
  std::string rules;      // Those of .git/info/exclude.
  std::string own_rules;  // Those of .gitignore.
  std::string old_index;
  std::string new_index;
  Strings names;
};

struct IgnoreVerdict {
  bool ignored_as_file = false;
  bool ignored_as_folder = false;
  bool tracked = false;  // It is a file that git tracks, or a folder with one.
};

class IgnoreProcess {
 public:
  // `program` is paddock-guest.
  static Result<IgnoreProcess> start(const std::string& program);

  // One for each name. Blocks.
  [[nodiscard]] Result<std::vector<IgnoreVerdict>> judge(const IgnoreQuery& query,
                                                         Deadline deadline) const;

 private:
  IgnoreProcess(Child child, Fd socket) : child_(std::move(child)), socket_(std::move(socket)) {}

  Child child_;
  Fd socket_;
};

// The other side. It confines the process for good, and returns when the queries end.
Result<> serve_ignore_queries();

}  // namespace paddock
