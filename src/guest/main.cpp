// paddock-guest: process 1 of every sandbox.

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>

#include "base/files.h"
#include "guest/boot.h"
#include "guest/container.h"
#include "guest/guest.h"

namespace paddock::guest {
namespace {

int fail(const std::string& message) {
  std::ignore = write_all(STDERR_FILENO, "paddock-guest: " + message + "\n");
  return 1;
}

Task<> serve(Sockets sockets) {
  Guest guest(std::move(sockets));
  co_await guest.serve();
}

// As SQLite holds one on a write-ahead log's index. It lasts as long as the guest.
bool hold_trial_lock() {
  auto file = open_file(std::string(wire::guest_spool_path) + "/" + wire::trial_lock_name,
                        O_RDWR | O_CREAT);
  const int fd = file ? file->release() : -1;
  struct flock whole{.l_type = F_WRLCK};
  return ::ftruncate(fd, 1) == 0 &&
         ::mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED &&
         ::fcntl(fd, F_SETLK, &whole) == 0;
}

int run(std::string_view mode) {
  const bool trial = mode == "--trial";
  const bool in_container = mode == "--container";
  // It rewrites files in /etc, which must never happen on a real machine.
  if (::getpid() != 1) return fail("this program runs only inside a sandbox; use `paddock`");

  std::ignore = std::signal(SIGCHLD, SIG_IGN);  // The kernel reaps orphans for us.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  ::prctl(PR_SET_NAME, "paddock-guest");
  ::umask(022);
  // A fixed threshold makes malloc return large buffers to the kernel when they are freed.
  // The other keeps it from doing so with every piece of a stream.
  ::mallopt(M_MMAP_THRESHOLD, 512 * kib);  // NOLINT(concurrency-mt-unsafe): one thread.
  ::mallopt(M_TRIM_THRESHOLD, mib);        // NOLINT(concurrency-mt-unsafe)

  if (in_container) prepare_container();
  auto sockets = open_sockets(in_container);
  if (!sockets) return fail(sockets.error().text());
  if (trial && !hold_trial_lock()) return fail("cannot lock a file");
  prepare_system_files();

  // The host reads our output until it ends. Closing it says that we are listening.
  {
    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (int fd = 0; fd <= 2; ++fd) ::dup2(nothing.get(), fd);
  }
  run_loop(serve(std::move(*sockets)));
  return 1;
}

}  // namespace
}  // namespace paddock::guest

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (const auto done = paddock::guest::run_errand({argv + 1, argv + argc}))
    return *done ? 0 : paddock::guest::fail(done->error().text());
  return paddock::guest::run(mode);
}
