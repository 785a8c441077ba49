#include "guest/spool.h"

#include <fcntl.h>

#include <algorithm>

#include "base/fd.h"

namespace paddock::guest {

Spool::Spool(std::string path, SpoolLimits limits) : path_(std::move(path)), limits_(limits) {}

Spool::~Spool() {
  if (total() > 0) ::unlink(path_.c_str());
}

std::int64_t Spool::position(std::int64_t offset) const {
  return offset < limits_.head ? offset : limits_.head + ((offset - limits_.head) % limits_.ring);
}

// How many bytes from `offset` lie side by side in the file.
std::int64_t Spool::room(std::int64_t offset) const {
  return limits_.head + limits_.ring - position(offset);
}

void Spool::append(std::string_view bytes) {
  pending_ += bytes;
  if (std::ssize(pending_) >= limits_.memory) flush();
}

bool Spool::write_pending() {
  const Fd file(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600));
  while (file && !pending_.empty()) {
    const auto size = std::min(std::ssize(pending_), room(flushed_));
    const ssize_t count = ::pwrite(file.get(), pending_.data(), size, position(flushed_));
    if (count <= 0) break;
    pending_.erase(0, count);
    flushed_ += count;
    if (start_ == 0) head_end_ = std::min(flushed_, limits_.head);
    if (flushed_ > limits_.head + limits_.ring) start_ = std::max(start_, flushed_ - limits_.ring);
  }
  return pending_.empty();
}

void Spool::flush() {
  if (!pending_.empty() && !write_pending()) {
    const auto excess = std::ssize(pending_) - limits_.memory;
    if (excess <= 0) return;
    pending_.erase(0, excess);
    flushed_ += excess;
    start_ = flushed_;
  }
  pending_.shrink_to_fit();
}

Spool::Piece Spool::read(std::int64_t offset, std::int64_t max_bytes) const {
  offset = std::min(offset, total());
  if (offset >= head_end_) offset = std::max(offset, start_);
  const std::int64_t end = std::min(offset + max_bytes, offset < start_ ? head_end_ : total());

  // Someone in the sandbox may have removed the file. Its bytes then read as zeros.
  std::string bytes(end - offset, '\0');
  const Fd file(offset < flushed_ ? ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1);
  std::int64_t at = offset;
  while (at < std::min(end, flushed_)) {
    const auto size = std::min({end - at, flushed_ - at, room(at)});
    std::ignore = ::pread(file.get(), &bytes[at - offset], size, position(at));
    at += size;
  }
  if (at < end) pending_.copy(&bytes[at - offset], end - at, at - flushed_);
  return {offset, std::move(bytes)};
}

wire::Excerpt Spool::from(std::int64_t offset, std::int64_t max_bytes) const {
  Piece piece = read(offset, max_bytes);
  return {.offset = piece.offset, .head = {std::move(piece.bytes)}, .total = total()};
}

wire::Excerpt Spool::ends(std::int64_t max_bytes) const {
  if (total() <= max_bytes && start_ == 0) return from(0, max_bytes);

  Piece head = read(0, max_bytes / 2);
  if (head.offset != 0) head.bytes.clear();
  const auto head_size = std::ssize(head.bytes);
  const auto tail_size = max_bytes - head_size;
  Piece tail = read(std::max({total() - tail_size, head_size, start_}), tail_size);
  return {.head = {std::move(head.bytes)},
          .skipped = tail.offset - head_size,
          .tail = {std::move(tail.bytes)},
          .total = total()};
}

}  // namespace paddock::guest
