// The private anonymous memory of a dump's processes, read into this process. Linux shares such
// memory copy-on-write along fork, so every restore that descends from this process and moves an
// area into place shares its pages. What is restored is ordinary memory that depends on nothing.
#pragma once

#include "saved-pages.h"

// Page tables and huge pages move whole only between addresses that are equal modulo this.
#define HELD_ALIGNMENT (2UL << 20)

struct pstree_item;

struct held_bytes {
  uint64_t all;
  uint64_t kept;  // Those that were held before, and so are shared with the parent process.
};

// Makes the areas hold the dump in that folder. Only pages that they lack are read.
int hold_dump(int dump, struct held_bytes* bytes);

// Pages that are held, for a dump to compare frames with.
struct held_extent {
  int pid;
  struct extent extent;
  unsigned long held_at;
};

// Writes them all, ordered by process and address.
int write_held_extents(int fd);

// Where the area is that the process had at `start`. Null if it is not held.
void* held_area(int pid, unsigned long start);

// Each fork copies page tables. After this call, one takes along only the areas of `child` and its
// descendants, or none at all if that is null.
int pass_held_areas_to(const struct pstree_item* child);
