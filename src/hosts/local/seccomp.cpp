#include "hosts/local/seccomp.h"

#include <linux/fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/text.h"

namespace paddock {
namespace {

// The runtime skips names that this processor lacks. Anything not listed answers ENOSYS, so that
// programs fall back as on an older kernel. That includes clone3, whose flags a filter cannot see,
// and io_uring, which is a large attack surface and cannot be saved in a dump.
constexpr std::string_view allowed =
    // Files.
    "access cachestat chdir chmod chroot close close_range copy_file_range creat dup dup2 "
    "dup3 faccessat faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 "
    "fcntl fdatasync flock fstat fstatfs fsync ftruncate futimesat getcwd getdents "
    "getdents64 link linkat lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat "
    "openat2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat "
    "readv rename renameat renameat2 rmdir sendfile splice stat statfs statx symlink symlinkat "
    "sync "
    "sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat utimes write writev "
    "fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr "
    "lremovexattr lsetxattr removexattr setxattr "
    // Waiting and events.
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "futex futex_waitv inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel "
    "io_destroy io_getevents io_pgetevents io_setup io_submit pause pipe pipe2 poll ppoll pselect6 "
    "select signalfd signalfd4 "
    // Memory.
    "brk get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mmap "
    "mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    "set_mempolicy "
    // Processes.
    "arch_prctl execve execveat exit exit_group fork get_robust_list getcpu getpgid getpgrp getpid "
    "getppid getpriority getrlimit getrusage getsid gettid ioprio_get ioprio_set personality "
    "pidfd_open prctl prlimit64 process_vm_readv process_vm_writev ptrace restart_syscall rseq "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
    "sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
    "sched_setscheduler sched_yield set_robust_list set_tid_address setpgid setpriority setrlimit "
    "setsid vfork wait4 waitid "
    // Identity, and giving up rights.
    "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid landlock_add_rule "
    "landlock_create_ruleset landlock_restrict_self seccomp setfsgid setfsuid setgid setgroups "
    "setregid setresgid setresuid setreuid setuid "
    // Signals and time.
    "alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep "
    "pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer sigaltstack tgkill time "
    "timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create "
    "timerfd_gettime timerfd_settime times tkill "
    // Sockets, and other ways between processes.
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown mq_getsetattr mq_notify mq_open "
    "mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd semctl semget semop "
    "semtimedop shmat shmctl shmdt shmget "
    // The system.
    "getrandom sysinfo uname "
    // The forms that 32-bit programs use.
    "_llseek _newselect arm_fadvise64_64 cacheflush clock_getres_time64 clock_gettime64 "
    "clock_nanosleep_time64 fadvise64_64 fcntl64 fstat64 fstatat64 fstatfs64 ftruncate64 "
    "futex_time64 get_thread_area getegid32 geteuid32 getgid32 getgroups32 getresgid32 getresuid32 "
    "getuid32 io_pgetevents_time64 ipc lstat64 mmap2 mq_timedreceive_time64 mq_timedsend_time64 "
    "ppoll_time64 pselect6_time64 recv recvmmsg_time64 rt_sigtimedwait_time64 "
    "sched_rr_get_interval_time64 semtimedop_time64 send sendfile64 set_thread_area set_tls "
    "setfsgid32 setfsuid32 setgid32 setgroups32 setregid32 setresgid32 setresuid32 setreuid32 "
    "setuid32 sigaction sigprocmask sigreturn stat64 statfs64 timer_gettime64 timer_settime64 "
    "timerfd_gettime64 timerfd_settime64 truncate64 ugetrlimit utimensat_time64 waitpid";

#ifdef __aarch64__
constexpr auto architecture_of_32_bits = "SCMP_ARCH_ARM";
#else
constexpr auto architecture_of_32_bits = "SCMP_ARCH_X86";
#endif

// For these, "not permitted" is the truer answer. socketcall, of 32-bit x86, would hide a socket's
// family from the filter.
constexpr std::string_view refused =
    "bpf clock_settime delete_module finit_module init_module reboot settimeofday socketcall "
    "swapoff swapon syslog";

// What a container engine needs. Other sandboxes are refused the first kind, and lack the second.
constexpr std::string_view for_containers =
    "mount pivot_root setdomainname sethostname setns umount2";
constexpr std::string_view newer_for_containers =
    "clone3 fsconfig fsmount fsopen fspick mount_setattr move_mount open_tree";

constexpr std::uint64_t new_namespaces = CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET |
                                         CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;
constexpr std::uint64_t low_word = 0xffff'ffff;

json::object rule(std::string_view names, std::string_view action) {
  const auto list = split(names, ' ');
  return {{"names", json::array(list.begin(), list.end())}, {"action", action}};
}

// Holds when the bits of `mask` in an argument equal `bits`.
json::value masked(int argument, std::uint64_t mask, std::uint64_t bits) {
  return {{"index", argument}, {"op", "SCMP_CMP_MASKED_EQ"}, {"value", mask}, {"valueTwo", bits}};
}

json::object rule_if(std::string_view names, std::string_view action, int argument,
                     std::uint64_t mask, std::uint64_t bits) {
  json::object conditional = rule(names, action);
  conditional["args"].emplace_array().push_back(masked(argument, mask, bits));
  return conditional;
}

// A sandbox has 65,536 ids, and archives name owners beyond them. A change to such an owner
// succeeds and does nothing, as it would have to for every program to unpack them. `user` is the
// argument with the user, which the group follows.
void add_owner_rules(json::array& rules, std::string_view names, int user) {
  const auto possible = [](int argument) {
    return std::array{masked(argument, 0xffff'0000, 0), masked(argument, low_word, low_word)};
  };
  for (const auto& owner : possible(user)) {
    for (const auto& group : possible(user + 1)) {
      json::object known = rule(names, "SCMP_ACT_ALLOW");
      known["args"] = json::array{owner, group};
      rules.emplace_back(std::move(known));
    }
  }
  // libseccomp tries a comparison for equality before one for order, so this takes the rest.
  json::object rest = rule(names, "SCMP_ACT_ERRNO");
  rest["errnoRet"] = 0;
  rest["args"].emplace_array().push_back({{"index", user}, {"op", "SCMP_CMP_GE"}, {"value", 0}});
  rules.emplace_back(std::move(rest));
}

}  // namespace

json::object seccomp_profile(Confinement confinement) {
  constexpr std::string_view allow = "SCMP_ACT_ALLOW";
  constexpr std::string_view refuse = "SCMP_ACT_ERRNO";
  json::array rules{rule(allowed, allow), rule(refused, refuse)};

  add_owner_rules(rules, "chown fchown lchown chown32 fchown32 lchown32", 1);
  add_owner_rules(rules, "fchownat", 2);
  if (confinement == Confinement::allowing_containers) {
    for (const auto names : Names{for_containers, newer_for_containers, "clone unshare"})
      rules.emplace_back(rule(names, allow));
  } else {
    rules.emplace_back(rule(for_containers, refuse));
    rules.emplace_back(rule_if("clone", allow, 0, new_namespaces, 0));
    rules.emplace_back(rule_if("unshare", allow, 0, new_namespaces | CLONE_NEWTIME, 0));
    rules.emplace_back(rule_if("clone unshare", refuse, 0, CLONE_NEWUSER, CLONE_NEWUSER));
  }

  for (const int family : {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK}) {
    rules.emplace_back(rule_if("socket socketpair", allow, 0, low_word, family));
  }

  // No btrfs ioctl (type 0x94) but reflinks: a nested subvolume would escape quota and snapshot.
  // A filter cannot say "not equal under a mask", so this allows a type that differs in any bit.
  constexpr std::uint64_t btrfs_type = 0x9400;
  for (std::uint64_t bit = 0x100; bit <= 0x8000; bit <<= 1U) {
    rules.emplace_back(rule_if("ioctl", allow, 1, bit, ~btrfs_type & bit));
  }
  for (const std::uint64_t reflink : {FICLONE, FICLONERANGE}) {
    rules.emplace_back(rule_if("ioctl", allow, 1, low_word, reflink));
  }

  return {{"defaultAction", refuse},
          {"defaultErrnoRet", ENOSYS},
          {"architectures", json::array(1, architecture_of_32_bits)},
          {"syscalls", std::move(rules)}};
}

}  // namespace paddock
