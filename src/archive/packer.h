#pragma once

#include <map>

#include "archive/unpacker.h"
#include "archive/walk.h"

namespace paddock {

// Makes a tar archive of files, folders and links, piece by piece.
class Packer {
 public:
  enum class Kind : std::uint8_t {
    plain,
    exact,  // With owners, special modes, capabilities and hard links.
    layer,  // Likewise, and with the whiteouts of overlayfs as an OCI layer has them.
  };

  explicit Packer(TreeItems items, Kind kind = Kind::plain)
      : items_(std::move(items)), kind_(kind) {}

  // The next piece. Empty at the end.
  Result<std::string> next();

  [[nodiscard]] Tally tally() const { return tally_; }

 private:
  Result<> begin(const TreeItem& item, std::string& out);
  Result<> begin_file(const TreeItem& item);
  Result<> go_on(std::string& out);

  TreeItems items_;
  Kind kind_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;  // Where each such file came first.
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
