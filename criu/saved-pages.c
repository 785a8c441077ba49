#include "saved-pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "types.h"
// The others need that one first.
#include "image.h"
#include "pagemap.h"
#include "xmalloc.h"

void* append_item(void** list, size_t* count, size_t item_bytes) {
  const bool is_full = (*count & (*count - 1)) == 0;
  if (is_full && xrealloc_safe(list, 2 * (*count + 1) * item_bytes) != 0) return NULL;
  return memset(*list + ((*count)++ * item_bytes), 0, item_bytes);
}

int identify_file(int fd, struct file_identity* identity, off_t* bytes) {
  struct stat info;
  if (fstat(fd, &info) != 0) return -1;
  *identity = (struct file_identity){info.st_ino,
                                     (info.st_mtim.tv_sec * 1000000000UL) + info.st_mtim.tv_nsec};
  *bytes = info.st_size;
  return 0;
}

bool same_file(struct file_identity one, struct file_identity other) {
  return one.inode == other.inode && one.modified_ns == other.modified_ns;
}

static const struct page_file* find_file(int dump, uint32_t id, struct saved_pages* pages) {
  for (size_t index = 0; index < pages->file_count; ++index) {
    if (pages->files[index].id == id) return &pages->files[index];
  }
  char name[32];
  snprintf(name, sizeof name, "pages-%u.img", id);
  struct page_file* file = APPEND(pages->files, pages->file_count);
  if (file == NULL) return NULL;
  *file = (struct page_file){.id = id, .fd = openat(dump, name, O_RDONLY | O_CLOEXEC)};
  return identify_file(file->fd, &file->identity, &file->bytes) == 0 ? file : NULL;
}

static int add_extent(struct saved_pages* pages, const PagemapEntry* entry,
                      const struct page_file* file, off_t offset) {
  const struct extent next = {entry->vaddr, entry->vaddr + (entry->nr_pages * PAGE_SIZE), offset,
                              file - pages->files, file->identity};
  if (offset + (off_t)(next.end - next.start) > file->bytes) return -1;
  struct extent* last = pages->extent_count > 0 ? &pages->extents[pages->extent_count - 1] : NULL;
  if (last != NULL && last->end == next.start && same_source(last, &next)) {
    last->end = next.end;
    return 0;
  }
  last = APPEND(pages->extents, pages->extent_count);
  if (last == NULL) return -1;
  *last = next;
  return 0;
}

int open_saved_pages(int dump, int pid, struct saved_pages* pages) {
  *pages = (struct saved_pages){};
  struct page_read map;
  if (open_page_read_at(dump, pid, &map, PR_TASK) <= 0) return -1;
  int failed = 0;
  off_t own_offset = 0;
  for (int index = 0; index < map.nr_pmes && !failed; ++index) {
    const PagemapEntry* entry = map.pmes[index];
    const struct page_file* file =
        find_file(dump, entry->has_pages_id ? entry->pages_id : map.pages_img_id, pages);
    failed = file == NULL ||
             add_extent(pages, entry, file, entry->has_pages_id ? entry->offset : own_offset);
    if (!entry->has_pages_id) own_offset += entry->nr_pages * PAGE_SIZE;
  }
  map.close(&map);
  if (failed) close_saved_pages(pages);
  return failed ? -1 : 0;
}

void close_saved_pages(struct saved_pages* pages) {
  for (size_t index = 0; index < pages->file_count; ++index) close(pages->files[index].fd);
  xfree(pages->files);
  xfree(pages->extents);
  *pages = (struct saved_pages){};
}

size_t first_extent_after(const struct extent* extents, size_t count, unsigned long address) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + ((count - low) / 2);
    if (extents[middle].end > address) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

bool same_source(const struct extent* one, const struct extent* other) {
  return same_file(one->identity, other->identity) &&
         one->offset - one->start == other->offset - other->start;
}

int read_at(int fd, void* to, size_t bytes, off_t offset) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = pread(fd, to + done, bytes - done, offset + done);
    if (count <= 0) return -1;
    done += count;
  }
  return 0;
}

int read_extent(const struct saved_pages* pages, const struct extent* extent, unsigned long address,
                size_t bytes, void* to) {
  return read_at(pages->files[extent->file].fd, to, bytes,
                 extent->offset + (address - extent->start));
}
