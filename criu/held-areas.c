#include "held-areas.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "types.h"
// The others need that one first.
#include "image.h"
#include "images/mm.pb-c.h"
#include "images/pstree.pb-c.h"
#include "mman.h"
#include "process-tree.h"
#include "protobuf.h"
#include "pstree.h"
#include "util.h"
#include "xmalloc.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { smallest_area = 32 << 10, most_slack = 256 << 20, samples = 64 };

// One mapping of ours. It has room on both sides of its first area, since a later dump's area is
// often the same one grown, and a program may rely on that being a single mapping.
struct region {
  int pid;
  int flags;
  unsigned long start;  // As the dumped process sees them.
  unsigned long end;
  char* address;
  bool is_used;
  bool is_left_behind;  // By a fork.
};

struct area {
  int pid;
  unsigned long start;
  unsigned long end;
  size_t region;
  struct extent* extents;  // Cut to the area.
  size_t extent_count;
};

struct areas {
  struct area* list;  // By process and address.
  size_t count;
};

struct process {
  int pid;
  MmEntry* mm;  // Null for a zombie.
  struct saved_pages pages;
};

static struct region* regions;
static size_t region_count;
static struct areas held;
static struct file_identity held_dump;

static char* place_in(size_t region, unsigned long address) {
  return regions[region].address + (address - regions[region].start);
}

static size_t first_area_after(const struct areas* areas, int pid, unsigned long address) {
  size_t low = 0;
  for (size_t high = areas->count; low < high;) {
    const struct area* middle = &areas->list[low + ((high - low) / 2)];
    if (middle->pid > pid || (middle->pid == pid && middle->end > address)) {
      high = middle - areas->list;
    } else {
      low = middle - areas->list + 1;
    }
  }
  return low;
}

void* held_area(int pid, unsigned long start) {
  const size_t index = first_area_after(&held, pid, start);
  if (index == held.count || held.list[index].pid != pid || held.list[index].start != start)
    return NULL;
  return place_in(held.list[index].region, start);
}

static bool has_advice(const VmaEntry* vma, int advice) { return vma->madv & (1UL << advice); }

static bool is_plain(const VmaEntry* vma) {
  return (vma->status & ~VMA_AREA_HEAP) == (VMA_AREA_REGULAR | VMA_ANON_PRIVATE) &&
         (vma->flags & ~MAP_NORESERVE) == (MAP_PRIVATE | MAP_ANONYMOUS) &&
         !has_advice(vma, MADV_WIPEONFORK);
}

static uint64_t bytes_of(const struct area* area) {
  uint64_t bytes = 0;
  for (size_t index = 0; index < area->extent_count; ++index)
    bytes += area->extents[index].end - area->extents[index].start;
  return bytes;
}

static int collect_extents(const struct saved_pages* pages, struct area* area) {
  size_t index = first_extent_after(pages->extents, pages->extent_count, area->start);
  for (; index < pages->extent_count && pages->extents[index].start < area->end; ++index) {
    struct extent* cut = APPEND(area->extents, area->extent_count);
    if (cut == NULL) return -1;
    *cut = pages->extents[index];
    if (cut->start < area->start) cut->offset += area->start - cut->start;
    cut->start = max(cut->start, area->start);
    cut->end = min(cut->end, area->end);
  }
  return 0;
}

static bool read_page(const struct saved_pages* pages, unsigned long address, void* to) {
  const size_t index = first_extent_after(pages->extents, pages->extent_count, address);
  return index < pages->extent_count && pages->extents[index].start <= address &&
         read_extent(pages, &pages->extents[index], address, PAGE_SIZE, to) == 0;
}

// A dump has a page once for each process that shares it. CRIU makes a child share such pages with
// its parent again, which holding both areas would undo.
static bool mostly_repeats_parent(const struct area* area, const struct process* own,
                                  const struct process* parent) {
  if (parent->mm == NULL || parent->mm->exe_file_id != own->mm->exe_file_id) return false;
  bool has_twin = false;
  for (size_t index = 0; index < parent->mm->n_vmas; ++index) {
    const VmaEntry* vma = parent->mm->vmas[index];
    has_twin = has_twin || (vma->start == area->start && vma->end == area->end);
  }
  const unsigned long step = bytes_of(area) / PAGE_SIZE / samples * PAGE_SIZE;
  if (!has_twin || step == 0) return false;

  int repeated = 0;
  unsigned long ahead = 0;
  for (size_t index = 0; index < area->extent_count; ++index) {
    const struct extent* extent = &area->extents[index];
    for (; ahead < extent->end - extent->start; ahead += step) {
      char ours[PAGE_SIZE];
      char theirs[PAGE_SIZE];
      repeated += read_page(&own->pages, extent->start + ahead, ours) &&
                  read_page(&parent->pages, extent->start + ahead, theirs) &&
                  memcmp(ours, theirs, PAGE_SIZE) == 0;
    }
    ahead -= extent->end - extent->start;
  }
  return repeated > samples / 2;
}

// The area held so far that overlaps most with this one, of those whose region has room for it.
static const struct area* find_earlier(const struct area* area, int flags) {
  const struct area* best = NULL;
  unsigned long most = 0;
  for (size_t index = first_area_after(&held, area->pid, area->start); index < held.count;
       ++index) {
    const struct area* earlier = &held.list[index];
    if (earlier->pid != area->pid || earlier->start >= area->end) break;
    const struct region* region = &regions[earlier->region];
    const unsigned long overlap = min(earlier->end, area->end) - max(earlier->start, area->start);
    if (overlap > most && region->flags == flags && region->start <= area->start &&
        region->end >= area->end) {
      best = earlier;
      most = overlap;
    }
  }
  return best;
}

static int make_region(struct area* area, int flags) {
  const unsigned long size = area->end - area->start;
  const unsigned long slack = min(min(size, (unsigned long)most_slack), area->start);
  const unsigned long start = area->start - slack;
  const unsigned long bytes = size + (2 * slack);
  // What is left of this keeps the region from merging with its neighbours.
  const unsigned long reserved = bytes + HELD_ALIGNMENT + (2 * PAGE_SIZE);
  char* room = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return -1;
  char* address = room + PAGE_SIZE;
  address += (start - (unsigned long)address) % HELD_ALIGNMENT;
  munmap(room, address - PAGE_SIZE - room);
  munmap(address + bytes + PAGE_SIZE, room + reserved - (address + bytes + PAGE_SIZE));
  if (mmap(address, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == MAP_FAILED)
    return -1;

  area->region = 0;
  while (area->region < region_count && regions[area->region].address != NULL) ++area->region;
  if (area->region == region_count && APPEND(regions, region_count) == NULL) return -1;
  regions[area->region] = (struct region){area->pid, flags, start, start + bytes, address};
  return 0;
}

static int drop_pages(size_t region, unsigned long start, unsigned long end) {
  return start < end ? madvise(place_in(region, start), end - start, MADV_DONTNEED) : 0;
}

// A fork copies one entry for a huge page in place of 512. Unlike MADV_HUGEPAGE, this leaves no
// flag on the mapping, and a write later copies only one small page. It may well fail.
static void make_huge_pages(size_t region, unsigned long start, unsigned long end) {
  start = round_up(start, HELD_ALIGNMENT);
  end = round_down(end, HELD_ALIGNMENT);
  if (start >= end) return;
  for (unsigned long at = start; at < end; at += HELD_ALIGNMENT)
    *(volatile char*)place_in(region, at) = 0;
  madvise(place_in(region, start), end - start, MADV_COLLAPSE);
}

// `earlier` tells what the area's part of the region holds already.
static int fill_area(const struct area* area, const struct area* earlier,
                     const struct saved_pages* pages, bool huge, struct held_bytes* bytes) {
  unsigned long at = area->start;
  for (size_t index = 0; index < area->extent_count; ++index) {
    const struct extent* wanted = &area->extents[index];
    if (earlier->extent_count > 0 && drop_pages(area->region, at, wanted->start) != 0) return -1;
    for (at = wanted->start; at < wanted->end;) {
      const size_t next = first_extent_after(earlier->extents, earlier->extent_count, at);
      const struct extent* there = next < earlier->extent_count ? &earlier->extents[next] : NULL;
      const bool overlaps = there != NULL && there->start <= at;
      unsigned long end = wanted->end;
      if (there != NULL) end = min(end, overlaps ? there->end : there->start);

      if (overlaps && same_source(there, wanted)) {
        bytes->kept += end - at;
      } else {
        // Or each write would first copy a page.
        if (overlaps && drop_pages(area->region, at, end) != 0) return -1;
        if (huge) make_huge_pages(area->region, at, end);
        if (read_extent(pages, wanted, at, end - at, place_in(area->region, at)) != 0) return -1;
      }
      at = end;
    }
  }
  bytes->all += bytes_of(area);
  return drop_pages(area->region, at, area->end);
}

static int hold_process(const struct process* own, const struct process* parent,
                        struct areas* areas, struct held_bytes* bytes) {
  for (size_t index = 0; own->mm != NULL && index < own->mm->n_vmas; ++index) {
    const VmaEntry* vma = own->mm->vmas[index];
    if (!is_plain(vma)) continue;
    struct area area = {own->pid, vma->start, vma->end};
    if (collect_extents(&own->pages, &area) != 0) return -1;
    const struct area* earlier = find_earlier(&area, vma->flags);
    if (earlier != NULL) area.region = earlier->region;
    // One that is left out is restored as usual.
    if (bytes_of(&area) < smallest_area || mostly_repeats_parent(&area, own, parent) ||
        (earlier == NULL && make_region(&area, vma->flags) != 0)) {
      xfree(area.extents);
      continue;
    }
    const bool huge = !has_advice(vma, MADV_NOHUGEPAGE) && !own->mm->thp_disabled;
    struct area* added = APPEND(areas->list, areas->count);
    if (added == NULL ||
        fill_area(&area, earlier != NULL ? earlier : &(struct area){}, &own->pages, huge, bytes))
      return -1;
    *added = area;
  }
  return 0;
}

static int open_process(int dump, int pid, struct process* process) {
  *process = (struct process){.pid = pid};
  struct cr_img* image = open_image_at(dump, CR_FD_MM, O_RSTR, pid);
  if (image == NULL) return -1;
  const int found = pb_read_one_eof(image, &process->mm, PB_MM);
  close_image(image);
  return found <= 0 ? found : open_saved_pages(dump, pid, &process->pages);
}

static void close_process(struct process* process) {
  if (process->mm != NULL) mm_entry__free_unpacked(process->mm, NULL);
  close_saved_pages(&process->pages);
}

static int hold_processes(int dump, struct cr_img* tree, struct areas* areas,
                          struct held_bytes* bytes) {
  PstreeEntry* entry = NULL;
  int found = 0;
  while ((found = pb_read_one_eof(tree, &entry, PB_PSTREE)) > 0) {
    struct process own;
    struct process parent;
    if (open_process(dump, entry->pid, &own) != 0 ||
        open_process(dump, entry->ppid, &parent) != 0 ||
        hold_process(&own, &parent, areas, bytes) != 0)
      return -1;
    close_process(&own);
    close_process(&parent);
    pstree_entry__free_unpacked(entry, NULL);
  }
  return found;
}

static int compare_areas(const void* one, const void* other) {
  const struct area* left = one;
  const struct area* right = other;
  if (left->pid != right->pid) return left->pid - right->pid;
  return (left->start > right->start) - (left->start < right->start);
}

// Frees all pages and regions that no area has any more.
static int release_the_rest(void) {
  for (size_t index = 0; index < region_count; ++index) regions[index].is_used = false;
  for (size_t index = 0; index < held.count; ++index)
    regions[held.list[index].region].is_used = true;

  for (size_t index = 0; index < region_count; ++index) {
    struct region* region = &regions[index];
    if (!region->is_used) {
      if (region->address != NULL)
        munmap(region->address - PAGE_SIZE, region->end - region->start + (2 * PAGE_SIZE));
      region->address = NULL;
      continue;
    }
    unsigned long at = region->start;
    for (size_t next = first_area_after(&held, region->pid, at); next < held.count; ++next) {
      const struct area* area = &held.list[next];
      if (area->pid != region->pid || area->start >= region->end) break;
      if (area->region != index) continue;
      if (drop_pages(index, at, area->start) != 0) return -1;
      at = area->end;
    }
    if (drop_pages(index, at, region->end) != 0) return -1;
  }
  return 0;
}

int hold_dump(int dump, struct held_bytes* bytes) {
  *bytes = (struct held_bytes){};
  struct file_identity identity;
  off_t size = 0;
  const int fd = openat(dump, "pstree.img", O_RDONLY);
  if (identify_file(fd, &identity, &size) != 0 || close(fd) != 0) return -1;
  if (same_file(identity, held_dump)) {
    for (size_t index = 0; index < held.count; ++index) bytes->all += bytes_of(&held.list[index]);
    bytes->kept = bytes->all;
    return 0;
  }

  struct areas areas = {};
  struct cr_img* tree = open_image_at(dump, CR_FD_PSTREE, O_RSTR);
  if (tree == NULL || hold_processes(dump, tree, &areas, bytes) != 0) return -1;
  close_image(tree);
  qsort(areas.list, areas.count, sizeof *areas.list, compare_areas);
  for (size_t index = 0; index < held.count; ++index) xfree(held.list[index].extents);
  xfree(held.list);
  held = areas;
  held_dump = identity;
  return release_the_rest();
}

int write_held_extents(int fd) {
  struct held_extent* list = NULL;
  size_t count = 0;
  for (const struct area* area = held.list; area < held.list + held.count; ++area) {
    for (size_t index = 0; index < area->extent_count; ++index) {
      const struct extent* extent = &area->extents[index];
      struct held_extent* added = APPEND(list, count);
      if (added == NULL) return -1;
      *added = (struct held_extent){area->pid, *extent,
                                    (unsigned long)place_in(area->region, extent->start)};
    }
  }
  const bool is_written = write_all(fd, list, count * sizeof *list) == count * sizeof *list;
  xfree(list);
  return is_written ? 0 : -1;
}

int pass_held_areas_to(const struct pstree_item* child) {
  for (struct region* region = regions; region < regions + region_count; ++region) {
    if (region->address == NULL) continue;
    // Any other has not come this way, or is the process's own by now.
    if (current != NULL && (region->pid == vpid(current) || !is_within(region->pid, current)))
      continue;
    const bool stays = child == NULL || !is_within(region->pid, child);
    if (stays == region->is_left_behind) continue;
    if (madvise(region->address, region->end - region->start,
                stays ? MADV_DONTFORK : MADV_DOFORK) != 0) {
      pr_perror("Can't pass on held memory");
      return -1;
    }
    region->is_left_behind = stays;
  }
  return 0;
}
