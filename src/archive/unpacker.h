#pragma once

#include <functional>
#include <set>

#include "archive/tar.h"
#include "os/confined.h"

namespace paddock {

struct Tally {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

// Writes a tar archive into a folder, and never outside it. A file gets its name when it is whole.
class Unpacker {
 public:
  enum class Kind : std::uint8_t {
    upload,     // Into a sandbox.
    replacing,  // Likewise, and a file replaces a folder in its way, or a folder a file.
    download,   // Out of one: nothing through a link or into .git, and no special mode.
    copy,       // Of an exact archive: with owners and special modes.
    layer,  // Of an OCI image: with owners and whiteouts, and it replaces whatever is in its way.
  };

  Unpacker(Fd root, Kind kind) : root_(std::move(root)), kind_(kind) {}

  // Is told of each entry before it is written, and may refuse the archive.
  std::function<Result<>(const Fd& folder, const Names& path)> before_entry;

  // Paths at and below which entries are passed over.
  Strings left_out;

  Result<> feed(std::string_view bytes);
  Result<> finish() const { return parser_.finish(kind_ != Kind::layer); }

  [[nodiscard]] Tally tally() const { return tally_; }
  [[nodiscard]] bool left_git_out() const { return left_git_out_; }

 private:
  Result<> begin(const TarEntry& entry);
  Result<> create(const TarEntry& entry, const std::string& name);
  Result<> link(const std::string& target, const std::string& name);
  Result<> enter(const Names& names);
  Result<> clear_way(const TarEntry& entry, const std::string& name);
  void clear_way_to_folder(const Names& names) const;
  Result<> white_out(const std::string& name);
  Result<> hide_lower(const Fd& folder, const std::string& path);
  [[nodiscard]] bool is_exact() const { return kind_ == Kind::copy || kind_ == Kind::layer; }
  [[nodiscard]] mode_t mode_of(const TarEntry& entry) const;
  [[nodiscard]] Symlinks links() const;

  Fd root_;
  Kind kind_;
  mode_t umask_ = current_umask();
  TarParser parser_;
  Folder folder_;  // That of the latest entry.
  std::string folder_path_;
  std::optional<AtomicFile> draft_;
  TarEntry draft_entry_;
  std::set<std::string> in_layer_;
  Tally tally_;
  bool left_git_out_ = false;
};

}  // namespace paddock
