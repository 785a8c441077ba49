#include "hosts/local/pool_layout.h"

#include <endian.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/units.h"

namespace paddock {
namespace {

constexpr std::int64_t superblock_bytes = 4 * kib;

void add_chunk(std::vector<ByteRange>& ranges, const char* item) {
  btrfs_chunk chunk{};
  std::memcpy(&chunk, item, sizeof chunk);
  if ((le64toh(chunk.type) & (BTRFS_BLOCK_GROUP_METADATA | BTRFS_BLOCK_GROUP_SYSTEM)) == 0) return;
  // On one device, each stripe is a whole copy.
  for (std::size_t index = 0; index < le16toh(chunk.num_stripes); ++index) {
    btrfs_stripe stripe{};
    std::memcpy(&stripe, item + offsetof(btrfs_chunk, stripe) + (index * sizeof stripe),
                sizeof stripe);
    ranges.push_back({static_cast<std::int64_t>(le64toh(stripe.offset)),
                      static_cast<std::int64_t>(le64toh(chunk.length))});
  }
}

Result<std::vector<ByteRange>> metadata_chunks(const Fd& root) {
  std::vector<ByteRange> ranges;
  btrfs_ioctl_search_args search{.key = {.tree_id = BTRFS_CHUNK_TREE_OBJECTID,
                                         .min_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                                         .max_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                                         .max_offset = UINT64_MAX,
                                         .max_transid = UINT64_MAX,
                                         .min_type = BTRFS_CHUNK_ITEM_KEY,
                                         .max_type = BTRFS_CHUNK_ITEM_KEY}};
  while (true) {
    search.key.nr_items = UINT32_MAX;
    if (::ioctl(root.get(), BTRFS_IOC_TREE_SEARCH, &search) != 0)
      return os_error("examine", "the pool");
    if (search.key.nr_items == 0) return ranges;
    const char* at = search.buf;
    for (std::uint32_t index = 0; index < search.key.nr_items; ++index) {
      btrfs_ioctl_search_header header{};
      std::memcpy(&header, at, sizeof header);
      add_chunk(ranges, at + sizeof header);
      at += sizeof header + header.len;
      search.key.min_offset = header.offset + 1;
    }
  }
}

}  // namespace

Result<std::vector<ByteRange>> metadata_ranges(const Fd& root, const Fd& file) {
  auto places = metadata_chunks(root);
  if (!places) return places;
  for (const std::int64_t superblock : {64 * kib, 64 * mib, 256 * gib})
    places->push_back({superblock, superblock_bytes});

  std::vector<ByteRange> written;
  for (const ByteRange& place : *places) {
    const std::int64_t end = place.offset + place.length;
    for (std::int64_t at = place.offset; at < end;) {
      const std::int64_t start = ::lseek(file.get(), at, SEEK_DATA);
      if (start < 0 && errno != ENXIO) return os_error("examine", "the pool");
      if (start < 0 || start >= end) break;
      at = ::lseek(file.get(), start, SEEK_HOLE);
      if (at < 0) return os_error("examine", "the pool");
      written.push_back({start, std::min(at, end) - start});
    }
  }
  return written;
}

Result<> copy_ranges(const Fd& from, const Fd& to, const std::vector<ByteRange>& ranges) {
  for (const ByteRange& range : ranges) {
    ::lseek(from.get(), range.offset, SEEK_SET);
    ::lseek(to.get(), range.offset, SEEK_SET);
    for (std::int64_t left = range.length; left > 0;) {
      const auto piece = read_up_to(from.get(), std::min(left, mib), "the pool's metadata");
      if (!piece) return piece.error();
      if (piece->empty()) return Error{Code::conflict, "the pool's metadata is cut short", {}};
      RETURN_IF_ERROR(write_all(to.get(), *piece, "the pool's metadata"));
      left -= std::ssize(*piece);
    }
  }
  return {};
}

}  // namespace paddock
