#pragma once

#include <string>

#include "wire/guest_protocol.h"

namespace paddock::guest {

struct SpoolLimits {
  std::int64_t head = wire::max_excerpt_bytes / 2;  // The beginning is kept for good.
  std::int64_t ring = 64 * mib;                     // After it, the most recent bytes.
  std::int64_t memory = 64 * kib;                   // Written out in pieces of this size.
};

// One output stream of a job, read by offset. Recent bytes wait in memory, so a quiet job never
// touches the disk, and a full disk still leaves the last lines, which say what went wrong.
class Spool {
 public:
  struct Piece {
    std::int64_t offset = 0;
    std::string bytes;
  };

  explicit Spool(std::string path, SpoolLimits limits = {});
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void append(std::string_view bytes);
  // Moves what waits in memory to the disk, if it fits there.
  void flush();

  [[nodiscard]] std::int64_t total() const { return flushed_ + std::ssize(pending_); }
  [[nodiscard]] std::int64_t kept() const { return total() - start_; }

  // From `offset`, or from the next byte after it that is still kept.
  [[nodiscard]] Piece read(std::int64_t offset, std::int64_t max_bytes) const;
  // Everything if it fits, or else the head and the tail.
  [[nodiscard]] wire::Excerpt ends(std::int64_t max_bytes) const;
  [[nodiscard]] wire::Excerpt from(std::int64_t offset, std::int64_t max_bytes) const;

 private:
  [[nodiscard]] std::int64_t position(std::int64_t offset) const;
  [[nodiscard]] std::int64_t room(std::int64_t offset) const;
  bool write_pending();

  std::string path_;
  SpoolLimits limits_;
  // Readable are [0, head_end_) and [start_, total()). Those from flushed_ on are in pending_.
  std::int64_t head_end_ = 0;
  std::int64_t start_ = 0;
  std::int64_t flushed_ = 0;
  std::string pending_;
};

}  // namespace paddock::guest
