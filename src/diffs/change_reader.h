#pragma once

#include <map>

#include "archive/change.h"
#include "archive/tar.h"

namespace paddock {

// Reads an archive of old versions below before/ and new ones below after/ into memory.
class ChangeReader {
 public:
  explicit ChangeReader(std::int64_t max_bytes) : max_bytes_(max_bytes) {}

  Result<> feed(std::string_view bytes);
  // In the order of their paths.
  Result<std::vector<Change>> finish();

 private:
  Result<> begin(const TarEntry& entry);

  std::int64_t max_bytes_;
  std::int64_t bytes_ = 0;
  TarParser parser_;
  std::map<std::string, Change> changes_;
  std::string* content_ = nullptr;  // Of the entry that is being read.
};

}  // namespace paddock
