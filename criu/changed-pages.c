#include "changed-pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "types.h"
// The others need that one first.
#include "held-areas.h"
#include "image.h"
#include "mem.h"
#include "page-xfer.h"
#include "protobuf.h"
#include "servicefd.h"
#include "util.h"
#include "xmalloc.h"

enum { batch_pages = 512, compared_bytes = 128 << 10 };
// A file is taken in only if this part of it is still used, and it has this part of the process's
// pages. That bounds the waste and the number of files.
enum { least_part_of_file = 4, least_part_of_process = 1024 };

struct run {
  unsigned long start;
  unsigned long end;
  uint32_t flags;
  const struct extent* earlier;  // Null if it is in the process's own file.
};

// CRIU dumps one process at a time.
static struct {
  struct page_xfer plain;
  int pid;
  struct saved_pages earlier;
  struct run* runs;
  size_t run_count;
  struct run next;
  int own_frames;
  int holder_frames;
  const struct held_extent* held;  // The next one that may matter.
  const struct held_extent* held_end;
  int nowhere;
} saving;

static int add_run(size_t bytes, const struct extent* earlier) {
  struct run* last = saving.run_count > 0 ? &saving.runs[saving.run_count - 1] : NULL;
  if (last == NULL || last->end != saving.next.start || last->earlier != earlier ||
      last->flags != saving.next.flags) {
    last = APPEND(saving.runs, saving.run_count);
    if (last == NULL) return -1;
    *last =
        (struct run){.start = saving.next.start, .flags = saving.next.flags, .earlier = earlier};
  }
  last->end = saving.next.start += bytes;
  return 0;
}

static int save_compared(int pipe, size_t bytes, const struct extent* earlier) {
  static char now[compared_bytes];
  static char before[compared_bytes];
  if (read_all(pipe, now, bytes) != bytes) return -1;
  const bool is_known =
      read_extent(&saving.earlier, earlier, saving.next.start, bytes, before) == 0;
  size_t changed = 0;
  for (size_t at = 0; at < bytes; at += PAGE_SIZE) {
    const bool is_same = is_known && memcmp(now + at, before + at, PAGE_SIZE) == 0;
    if (add_run(PAGE_SIZE, is_same ? earlier : NULL) != 0) return -1;
    if (is_same) continue;
    memmove(now + changed, now + at, PAGE_SIZE);
    changed += PAGE_SIZE;
  }
  return changed == 0 || write_all(img_raw_fd(saving.plain.pi), now, changed) == changed ? 0 : -1;
}

static int pass_over(int pipe, size_t bytes, const struct extent* earlier) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = splice(pipe, NULL, saving.nowhere, NULL, bytes - done, 0);
    if (count <= 0) return -1;
    done += count;
  }
  return add_run(bytes, earlier);
}

// Marks the next pages that are the holder's own, and gives how many it has looked at. While a page
// is in the pipe the kernel cannot move it, and so cannot give its frame to another.
static size_t find_held(const struct extent* earlier, size_t pages, bool* is_held) {
  const unsigned long start = saving.next.start;
  memset(is_held, 0, pages);
  const struct held_extent* held = saving.held;
  while (held < saving.held_end &&
         (held->pid < saving.pid || (held->pid == saving.pid && held->extent.end <= start)))
    saving.held = ++held;
  if (held == saving.held_end || held->pid != saving.pid) return pages;
  if (held->extent.start > start) return min(pages, (held->extent.start - start) / PAGE_SIZE);

  pages = min(pages, (held->extent.end - start) / PAGE_SIZE);
  uint64_t ours[batch_pages];
  uint64_t theirs[batch_pages];
  const unsigned long there = held->held_at + (start - held->extent.start);
  if (!same_source(&held->extent, earlier) ||
      read_at(saving.own_frames, ours, 8 * pages, start / PAGE_SIZE * 8) != 0 ||
      read_at(saving.holder_frames, theirs, 8 * pages, there / PAGE_SIZE * 8) != 0)
    return pages;
  for (size_t page = 0; page < pages; ++page) {
    // Without CAP_SYS_ADMIN on the machine, every frame reads as 0.
    is_held[page] = (ours[page] & theirs[page] & PME_PRESENT) && PME_PFRAME(ours[page]) != 0 &&
                    PME_PFRAME(ours[page]) == PME_PFRAME(theirs[page]);
  }
  return pages;
}

static int save_batch(int pipe, const struct extent* earlier) {
  bool is_held[batch_pages];
  const size_t left = (min(saving.next.end, earlier->end) - saving.next.start) / PAGE_SIZE;
  const size_t pages = find_held(earlier, min(left, (size_t)batch_pages), is_held);
  for (size_t first = 0, last = 0; first < pages; first = last) {
    const size_t most = is_held[first] ? pages : min(pages, first + (compared_bytes / PAGE_SIZE));
    while (last < most && is_held[last] == is_held[first]) ++last;
    const size_t bytes = (last - first) * PAGE_SIZE;
    if ((is_held[first] ? pass_over(pipe, bytes, earlier) : save_compared(pipe, bytes, earlier)))
      return -1;
  }
  return 0;
}

static int note_pages(struct page_xfer* xfer, struct iovec* pages, uint32_t flags) {
  const unsigned long start = (unsigned long)pages->iov_base;
  saving.next = (struct run){start, start + pages->iov_len, flags};
  // A dump is cancelled by making its writes fail, and this one may have none to make.
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == 0 ? -1 : 0;
}

static int save_pages(struct page_xfer* xfer, int pipe, unsigned long bytes) {
  // The flag stands for private anonymous memory, which a restore can fill from any file.
  const size_t count = saving.next.flags & PE_LAZY ? saving.earlier.extent_count : 0;
  while (saving.next.start < saving.next.end) {
    const size_t index = first_extent_after(saving.earlier.extents, count, saving.next.start);
    const struct extent* earlier = index < count ? &saving.earlier.extents[index] : NULL;
    if (earlier != NULL && earlier->start <= saving.next.start) {
      if (save_batch(pipe, earlier) == 0) continue;
      pr_perror("Can't save changed pages");
      return -1;
    }
    const size_t fresh =
        (earlier != NULL ? min(earlier->start, saving.next.end) : saving.next.end) -
        saving.next.start;
    if (saving.plain.write_pages(xfer, pipe, fresh) != 0 || add_run(fresh, NULL) != 0) return -1;
  }
  return 0;
}

static void find_holder(void) {
  static const struct held_extent* first;
  static size_t count;
  const char* fds = getenv("CRIU_HOLDER_FDS");
  int extents = -1;
  if (first == NULL && fds != NULL && sscanf(fds, "%d %d", &saving.holder_frames, &extents) == 2) {
    const off_t bytes = lseek(extents, 0, SEEK_END);
    first = mmap(NULL, bytes, PROT_READ, MAP_SHARED, extents, 0);
    count = first == MAP_FAILED ? 0 : bytes / sizeof *first;
  }
  saving.held = first;
  saving.held_end = first + count;
}

void begin_saving_changes(struct page_xfer* xfer, int pid, int real_pid) {
  const char* folder = getenv("CRIU_EARLIER_DUMP");
  const int dump = folder != NULL ? open(folder, O_DIRECTORY | O_CLOEXEC) : -1;
  if (dump < 0) return;
  // It may be deleted at any moment, but its files are open from here on.
  const int failed = open_saved_pages(dump, pid, &saving.earlier);
  close(dump);
  if (failed) return;
  saving.plain = *xfer;
  saving.pid = pid;
  saving.own_frames = open_proc(real_pid, "pagemap");
  saving.nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  find_holder();
  xfer->write_pagemap = note_pages;
  xfer->write_pages = save_pages;
}

// Gives each earlier file's id in this dump, or 0 if its pages are to be copied.
static void take_files_in(uint32_t* ids) {
  uint64_t used[saving.earlier.file_count + 1];
  memset(used, 0, sizeof used);
  uint64_t all = 0;
  for (const struct run* run = saving.runs; run < saving.runs + saving.run_count; ++run) {
    all += run->end - run->start;
    if (run->earlier != NULL) used[run->earlier->file] += run->end - run->start;
  }
  for (size_t index = 0; index < saving.earlier.file_count; ++index) {
    const struct page_file* file = &saving.earlier.files[index];
    ids[index] = 0;
    if (used[index] * least_part_of_file < file->bytes || used[index] * least_part_of_process < all)
      continue;
    const uint32_t id = new_pages_id();
    char from[32];
    char to[32];
    snprintf(from, sizeof from, "/proc/self/fd/%d", file->fd);
    snprintf(to, sizeof to, "pages-%u.img", id);
    if (linkat(AT_FDCWD, from, get_service_fd(IMG_FD_OFF), to, AT_SYMLINK_FOLLOW) == 0)
      ids[index] = id;
  }
}

struct copies {
  struct cr_img* image;
  uint32_t id;
  off_t bytes;
};

// Moves the entry to the end of the file of copies.
static int copy_pages(const struct run* run, PagemapEntry* entry, struct copies* copies) {
  if (copies->image == NULL) {
    copies->id = new_pages_id();
    copies->image = open_image(CR_FD_PAGES, O_DUMP, copies->id);
    if (copies->image == NULL) return -1;
  }
  off_t from = entry->offset;
  entry->pages_id = copies->id;
  entry->offset = copies->bytes;
  copies->bytes += run->end - run->start;
  for (size_t left = run->end - run->start; left > 0;) {
    const ssize_t count = sendfile(img_raw_fd(copies->image),
                                   saving.earlier.files[run->earlier->file].fd, &from, left);
    if (count <= 0) {
      pr_perror("Can't copy unchanged pages");
      return -1;
    }
    left -= count;
  }
  return 0;
}

static int write_runs(struct page_xfer* xfer, struct copies* copies) {
  uint32_t ids[saving.earlier.file_count + 1];
  take_files_in(ids);
  for (const struct run* run = saving.runs; run < saving.runs + saving.run_count; ++run) {
    PagemapEntry entry = PAGEMAP_ENTRY__INIT;
    entry.has_flags = entry.has_nr_pages = true;
    entry.vaddr = run->start;
    entry.nr_pages = (run->end - run->start) / PAGE_SIZE;
    entry.flags = run->earlier != NULL ? PE_PARENT : run->flags;
    if (run->earlier != NULL) {
      entry.has_pages_id = entry.has_offset = true;
      entry.pages_id = ids[run->earlier->file];
      entry.offset = run->earlier->offset + (run->start - run->earlier->start);
      if (entry.pages_id == 0 && copy_pages(run, &entry, copies) != 0) return -1;
    }
    if (pb_write_one(xfer->pmi, &entry, PB_PAGEMAP) < 0) return -1;
  }
  return 0;
}

int finish_saving_changes(struct page_xfer* xfer) {
  if (xfer->write_pages != save_pages) return 0;
  struct copies copies = {};
  const int failed = write_runs(xfer, &copies);
  if (copies.image != NULL) close_image(copies.image);
  close_saved_pages(&saving.earlier);
  close(saving.own_frames);
  close(saving.nowhere);
  xfree(saving.runs);
  saving.runs = NULL;
  saving.run_count = 0;
  return failed;
}
