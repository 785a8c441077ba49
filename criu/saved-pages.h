// Where each saved page of one process lies. An entry of a pagemap either continues the process's
// own file of pages, as in stock CRIU, or names another file of the dump and an offset in it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// Files of dumps never change, and dumps share them as hard links. The time tells a file from a
// later one that has been given its inode.
struct file_identity {
  uint64_t inode;
  uint64_t modified_ns;
};

struct page_file {
  uint32_t id;
  int fd;
  off_t bytes;
  struct file_identity identity;
};

// Pages that follow each other both in memory and in a file.
struct extent {
  unsigned long start;
  unsigned long end;
  off_t offset;
  size_t file;  // An index into `files`.
  struct file_identity identity;
};

struct saved_pages {
  struct extent* extents;  // By address.
  size_t extent_count;
  struct page_file* files;
  size_t file_count;
};

// Makes room for one more item at the end of a list, and gives it. Null if there is no memory.
#define APPEND(list, count) \
  ((__typeof__(list))append_item((void**)&(list), &(count), sizeof *(list)))
void* append_item(void** list, size_t* count, size_t item_bytes);

int identify_file(int fd, struct file_identity* identity, off_t* bytes);
bool same_file(struct file_identity one, struct file_identity other);

// Fails if the dump in the folder `dump` has no such process.
int open_saved_pages(int dump, int pid, struct saved_pages* pages);
void close_saved_pages(struct saved_pages* pages);

// The index of the first one that ends after `address`, or else `count`.
size_t first_extent_after(const struct extent* extents, size_t count, unsigned long address);
// Whether they hold the very same pages wherever both have some.
bool same_source(const struct extent* one, const struct extent* other);

int read_at(int fd, void* to, size_t bytes, off_t offset);
int read_extent(const struct saved_pages* pages, const struct extent* extent, unsigned long address,
                size_t bytes, void* to);
