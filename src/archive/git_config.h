#pragma once

#include "archive/tar.h"
#include "base/text.h"

namespace paddock {

// What git needs of a repository's config on another machine: only settings that are known to hold
// no credential, with no user or password in a URL, and no comment. It is never longer than `text`.
// `left_out` are further keys, such as "core.bare". Pure.
std::string portable_git_config(std::string_view text, const Names& left_out = {});

// Whether git itself keeps history or state under that name at the top of .git. Anything else
// there may hold a credential, such as an included config or a helper's store.
bool is_portable_git_entry(std::string_view name);

// Makes every git config in a tar archive portable as it passes, and blanks the other files in a
// .git that are not.
class GitConfigFilter {
 public:
  // What to send on in place of these bytes.
  Result<std::string> pass(std::string_view bytes);

 private:
  TarParser parser_;
  std::optional<std::string> config_;  // While one is being read.
  bool blanks_ = false;                // The entry that is being read.
};

}  // namespace paddock
