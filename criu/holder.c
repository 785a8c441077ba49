#include "holder.h"

#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "types.h"
// The others need that one first.
#include "common/scm.h"
#include "held-areas.h"
#include "log.h"

enum { own_socket = 3, own_dump = 4 };
enum { socket_fd, dump_fd, output_fd, mounts_fd, first_cgroup_fd, most_fds = 16 };

struct request {
  char environment[1024];
  size_t environment_bytes;
  int fds[most_fds];
  size_t fd_count;
};

static void expect(bool succeeded, const char* action) {
  if (succeeded) return;
  pr_perror("A holder cannot %s", action);
  _exit(1);
}

static void report(int64_t number, int fd) {
  expect(fd < 0 ? write(own_socket, &number, sizeof number) > 0
                : send_fds(own_socket, NULL, 0, &fd, 1, &number, sizeof number) == 0,
         "answer");
  if (fd >= 0) close(fd);
}

static bool receive_request(struct request* request) {
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof request->fds)];
  struct iovec data = {request->environment, sizeof request->environment - 1};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t bytes = recvmsg(own_socket, &message, 0);
  const struct cmsghdr* rights = bytes > 0 ? CMSG_FIRSTHDR(&message) : NULL;
  if (rights == NULL) return false;
  request->environment[bytes] = '\0';
  request->environment_bytes = bytes;
  request->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
  memcpy(request->fds, CMSG_DATA(rights), request->fd_count * sizeof(int));
  return message.msg_flags == 0 && request->fd_count > output_fd;
}

// Moving a process into a cgroup of v2 waits for every CPU. Being born there does not.
static pid_t fork_for(struct request* request) {
  struct stat info;
  if (request->fd_count <= first_cgroup_fd || fstat(request->fds[first_cgroup_fd], &info) != 0 ||
      !S_ISDIR(info.st_mode))
    return fork();
  struct clone_args arguments = {
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = request->fds[first_cgroup_fd]};
  const pid_t child = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (child == 0) request->fd_count = first_cgroup_fd;
  return child;
}

static void take_place(const struct request* request) {
  signal(SIGCHLD, SIG_DFL);
  dup2(request->fds[output_fd], STDOUT_FILENO);
  dup2(request->fds[output_fd], STDERR_FILENO);
  for (size_t index = first_cgroup_fd; index < request->fd_count; ++index)
    expect(write(request->fds[index], "0", 1) == 1, "join a cgroup");
  if (request->fd_count > mounts_fd)
    expect(setns(request->fds[mounts_fd], CLONE_NEWNS) == 0 && setsid() > 0, "enter the mounts");
  dup2(request->fds[socket_fd], own_socket);
  dup2(request->fds[dump_fd], own_dump);
  syscall(SYS_close_range, own_dump + 1, ~0U, 0);

  clearenv();
  for (const char* entry = request->environment;
       entry < request->environment + request->environment_bytes; entry += strlen(entry) + 1)
    putenv(strdup(entry));
}

// Returns in each child.
static void fork_on_request(void) {
  signal(SIGCHLD, SIG_IGN);
  for (struct request request; receive_request(&request);) {
    if (fork_for(&request) == 0) return take_place(&request);
    for (size_t index = 0; index < request.fd_count; ++index) close(request.fds[index]);
  }
  _exit(0);
}

void serve_as_holder(void) {
  while (true) {
    const bool is_holder = getenv("CRIU_HOLDER") != NULL;
    prctl(PR_SET_NAME, is_holder ? "paddock-holder" : "paddock-criu");
    report(getpid(), syscall(SYS_pidfd_open, getpid(), 0));
    struct held_bytes bytes;
    expect(hold_dump(own_dump, &bytes) == 0, "read the dump");
    close(own_dump);
    if (!is_holder) {
      expect(pass_held_areas_to(NULL) == 0, "keep its memory to itself");
      return report(bytes.kept, -1);
    }
    const int extents = memfd_create("held-extents", 0);
    expect(write_held_extents(extents) == 0, "list its pages");
    report(bytes.all, extents);
    fork_on_request();
  }
}
