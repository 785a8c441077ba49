#pragma once

// A backup copies the pool's file while sandboxes go on writing to it. The data of a snapshot stays
// in place for as long as the snapshot exists, but the metadata that leads to it keeps moving. So
// the metadata is saved first, in a short freeze, and is laid over the copy at a restore.

#include <vector>

#include "base/fd.h"
#include "base/fields.h"

namespace paddock {

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;

  static void describe(Fields<ByteRange>& fields) {
    fields.required("offset", &ByteRange::offset);
    fields.required("length", &ByteRange::length);
  }
};

// The written parts of the pool's `file` that hold anything but files' data. `root` is the mounted
// pool, which must be frozen.
Result<std::vector<ByteRange>> metadata_ranges(const Fd& root, const Fd& file);

// To the same places in `to`. Blocks.
Result<> copy_ranges(const Fd& from, const Fd& to, const std::vector<ByteRange>& ranges);

}  // namespace paddock
