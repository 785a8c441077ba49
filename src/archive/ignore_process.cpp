#include "archive/ignore_process.h"

#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "archive/git_index.h"
#include "archive/ignore.h"
#include "base/files.h"
#include "base/text.h"

namespace paddock {
namespace {

// A query is its texts, each after its length, with the names as one text that NUL bytes divide.
// The answer is a byte of these bits for each name.
constexpr unsigned file_bit = 1;
constexpr unsigned folder_bit = 2;
constexpr unsigned tracked_bit = 4;

constexpr int socket_fd = 3;
constexpr uid_t nobody = 65'534;

#ifdef __aarch64__
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#endif

void append_text(std::string& message, std::string_view text) {
  const std::size_t size = text.size();
  message.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
}

bool read_text(std::string& text) {
  std::size_t size = 0;
  const std::string length = read_up_to(socket_fd, sizeof size, "a query").value_or("");
  if (length.size() < sizeof size) return false;
  std::memcpy(&size, length.data(), sizeof size);
  text = read_up_to(socket_fd, size, "a query").value_or("");
  return text.size() == size;
}

Result<> confine() {
  if (::geteuid() == 0 &&
      (::setgroups(0, nullptr) != 0 || ::setresgid(nobody, nobody, nobody) != 0 ||
       ::setresuid(nobody, nobody, nobody) != 0)) {
    return os_error("give up", "root");
  }
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const std::uint32_t call :
       {SYS_read, SYS_write, SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_exit_group}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM));
  const sock_fprog program{static_cast<std::uint16_t>(filter.size()), filter.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    return os_error("confine", "the process");
  }
  return {};
}

class Matcher {
 public:
  std::string answer(const IgnoreQuery& query, const Names& names) {
    while (!levels_.empty() && !query.folder.starts_with(levels_.back().folder)) {
      rules_.truncate(levels_.back().rules_above);
      levels_.pop_back();
    }
    levels_.push_back({query.folder, rules_.size()});
    rules_.add(query.folder, query.rules);
    rules_.add(query.folder, query.own_rules);
    tracked_.add(query.folder, query.old_index);
    tracked_.add(query.folder, query.new_index);

    std::string bits;
    for (const auto name : names) {
      const std::string path = query.folder + std::string(name);
      bits += static_cast<char>((rules_.ignores(path, false) ? file_bit : 0) |
                                (rules_.ignores(path, true) ? folder_bit : 0) |
                                (tracked_.holds(path) ? tracked_bit : 0));
    }
    return bits;
  }

 private:
  struct Level {
    std::string folder;
    std::size_t rules_above = 0;
  };

  std::vector<Level> levels_;
  IgnoreRules rules_;
  TrackedFiles tracked_;
};

}  // namespace

Result<IgnoreProcess> IgnoreProcess::start(const std::string& program) {
  auto ends = make_socket_pair();
  if (!ends) return ends.error();
  // A process that stops reading must not hold its caller for ever.
  const timeval limit{.tv_sec = 60, .tv_usec = 0};
  ::setsockopt(ends->first.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  const int theirs = ends->second.get();
  auto child =
      Child::start({.argv = {program, match_ignored_option}, .inherited = {theirs}}, theirs);
  if (!child) return child.error();
  return IgnoreProcess(std::move(*child), std::move(ends->first));
}

Result<std::vector<IgnoreVerdict>> IgnoreProcess::judge(const IgnoreQuery& query,
                                                        Deadline deadline) const {
  std::string message;
  for (const auto* text :
       {&query.folder, &query.rules, &query.own_rules, &query.old_index, &query.new_index})
    append_text(message, *text);
  append_text(message, join(Names(query.names.begin(), query.names.end()), {"\0", 1}));
  RETURN_IF_ERROR(write_all(socket_.get(), message, "the reader of ignore rules"));

  std::vector<IgnoreVerdict> verdicts;
  std::string bytes(query.names.size(), '\0');
  while (verdicts.size() < query.names.size()) {
    if (!wait_readable(socket_, deadline))
      return Error{Code::exhausted, "matching the ignore rules takes too long",
                   "Give a narrower path."};
    const ssize_t count = ::read(socket_.get(), bytes.data(), query.names.size() - verdicts.size());
    const std::string_view answer(bytes.data(), std::max(count, 0L));
    if (answer.empty() ||
        std::ranges::any_of(answer, [](unsigned char bits) { return bits >= 2 * tracked_bit; }))
      return Error{Code::unavailable, "the reader of ignore rules failed", "Run `paddock doctor`."};
    for (const unsigned char bits : answer)
      verdicts.push_back(
          {(bits & file_bit) != 0, (bits & folder_bit) != 0, (bits & tracked_bit) != 0});
  }
  return verdicts;
}

Result<> serve_ignore_queries() {
  RETURN_IF_ERROR(confine());
  Matcher matcher;
  IgnoreQuery query;
  std::string names;
  while (read_text(query.folder) && read_text(query.rules) && read_text(query.own_rules) &&
         read_text(query.old_index) && read_text(query.new_index) && read_text(names)) {
    RETURN_IF_ERROR(write_all(socket_fd, matcher.answer(query, split(names, '\0'))));
  }
  return {};
}

}  // namespace paddock
