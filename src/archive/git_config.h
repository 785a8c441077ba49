#pragma once

#include "archive/tar.h"
#include "base/text.h"

namespace paddock {

// What git needs of a repository's config on another machine: only settings that are known to hold
// no credential, with no user or password in a URL, and no comment. It is never longer than `text`.
// `left_out` are further keys, such as "core.bare". Pure.
std::string portable_git_config(std::string_view text, const Names& left_out = {});

// Does that to every git config in a tar archive as it passes.
class GitConfigFilter {
 public:
  // What to send on in place of these bytes.
  Result<std::string> pass(std::string_view bytes);

 private:
  TarParser parser_;
  std::optional<std::string> config_;  // While one is being read.
};

}  // namespace paddock
