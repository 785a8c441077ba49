// With CRIU_EARLIER_DUMP in its environment, a dump writes only those pages that differ from that
// one's. For the others it refers to the earlier files, which it takes in as hard links. So no dump
// ever depends on another.
//
// Pages are compared by content, which needs no help from the kernel. CRIU_HOLDER_FDS may name the
// descriptors of a holder's /proc/PID/pagemap and of its `held_extent`s. A page that is still in
// the holder's frame then need not be read.
#pragma once

struct page_xfer;

// These go around the transfer of one process's pages. Without an earlier dump they do nothing.
void begin_saving_changes(struct page_xfer* xfer, int pid, int real_pid);
int finish_saving_changes(struct page_xfer* xfer);
