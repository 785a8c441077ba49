#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/result.h"

// The tar format, without any file system. The guest is static, and its one thread must never wait
// inside a library, so archives are made and read piece by piece.
namespace paddock {

inline constexpr std::size_t tar_block_bytes = 512;

struct TarEntry {
  enum class Type : std::uint8_t { file, folder, symlink, hard_link, other };

  std::string path;
  Type type = Type::file;
  std::int64_t mode = 0644;
  std::int64_t user = 0;
  std::int64_t group = 0;
  std::int64_t modified_unix = 0;
  std::int64_t size = 0;
  std::string target;
  std::string capabilities;  // The value of a file's security.capability.

  bool operator==(const TarEntry&) const = default;
};

// In GNU's dialect, which takes any name and size. `size` bytes and their padding must follow.
void append_tar_header(std::string& out, const TarEntry& entry);
void append_tar_padding(std::string& out, std::int64_t size);
void append_tar_end(std::string& out);

// Reads ustar, GNU and pax archives. The input may be hostile.
class TarParser {
 public:
  // The beginning of an entry, a part of its content, or neither.
  struct Piece {
    std::optional<TarEntry> entry;
    std::string_view content;
    bool entry_ends = false;
  };

  // Takes at least one byte off `bytes`, which must not be empty.
  Result<Piece> take(std::string_view& bytes);
  // Whether the archive may end here. Some programs that make images leave out the end mark.
  Result<> finish(bool needs_end_mark = true) const;

 private:
  Result<Piece> read_header();
  Result<> read_extension();

  std::string buffer_;  // An unfinished header or extension.
  char extension_ = 0;  // The type of the extension that is being read.
  std::map<std::string, std::string> overrides_;
  std::int64_t content_left_ = 0;
  std::int64_t padding_left_ = 0;
  bool begun_ = false;
  bool ended_ = false;
};

}  // namespace paddock
