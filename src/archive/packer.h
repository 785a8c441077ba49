#pragma once

#include "archive/unpacker.h"
#include "archive/walk.h"

namespace paddock {

// Makes a tar archive of files, folders and links, piece by piece. Owners and special modes are
// left out, unless it is `exact`.
class Packer {
 public:
  explicit Packer(TreeItems items, bool exact = false) : items_(std::move(items)), exact_(exact) {}

  // The next piece. Empty at the end.
  Result<std::string> next();

  [[nodiscard]] Tally tally() const { return tally_; }

 private:
  Result<> begin(const TreeItem& item, std::string& out);
  Result<> go_on(std::string& out);

  TreeItems items_;
  bool exact_;
  Fd file_;
  TarEntry entry_;
  std::int64_t left_ = 0;
  bool ended_ = false;
  Tally tally_;
};

// Large enough that the cost of each piece does not count.
inline constexpr std::int64_t transfer_piece_bytes = 131'072;

// The next piece of a file, of which `left` bytes must still come.
Result<std::string> read_piece(const Fd& file, std::int64_t left, std::string_view name);

}  // namespace paddock
