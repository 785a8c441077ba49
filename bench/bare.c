// Prints how many milliseconds `bash -lc true` takes in the image at argv[1], argv[2] times.
// The file argv[3] stands in for /etc/profile.
#define _GNU_SOURCE
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char** argv) {
  if (argc != 4 || unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, "") ||
      chdir(argv[1]) || mount("/dev", "dev", "", MS_BIND, "") ||
      mount(argv[3], "etc/profile", "", MS_BIND, "") || chroot(".")) {
    perror("bare");
    return 1;
  }
  char* command[] = {"/bin/bash", "-lc", "true", NULL};
  char* environment[] = {"HOME=/root", "LANG=C.UTF-8", "PATH=/usr/bin:/bin", NULL};
  for (int round = atoi(argv[2]); round > 0; --round) {
    const double start = now_ms();
    pid_t child = 0;
    int status = 1;
    if (posix_spawn(&child, command[0], NULL, NULL, command, environment) ||
        waitpid(child, &status, 0) < 0 || status != 0) {
      return 1;
    }
    printf("%f\n", now_ms() - start);
  }
}
