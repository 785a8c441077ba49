#include "guest/container.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <thread>

#include "archive/ignore_process.h"
#include "archive/packer.h"
#include "archive/unpacker.h"
#include "base/files.h"
#include "base/stream.h"
#include "base/undo.h"
#include "guest/held_processes.h"
#include "os/process.h"

namespace paddock::guest {
namespace {

// The number after `key` in a file of the cgroup, or without a key its only one.
std::int64_t counter(const std::string& file, std::string_view key = {}) {
  const std::string text = read_file("/sys/fs/cgroup/" + file).value_or("");
  for (const auto line : split(text, '\n')) {
    const Names words = split(line, ' ');
    if (!words.empty() && (key.empty() || words[0] == key))
      return parse_integer(words.back()).value_or(0);
  }
  return 0;
}

Result<> read_pieces(int from, const std::function<Result<>(std::string_view)>& take) {
  std::string buffer(chunk_bytes, '\0');
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(from, buffer.data(), buffer.size()));
    if (count <= 0) return count == 0 ? Result<>() : os_error("read", "the stream");
    RETURN_IF_ERROR(take({buffer.data(), static_cast<std::size_t>(count)}));
  }
}

sockaddr_un stream_address() {
  sockaddr_un address{.sun_family = AF_UNIX};
  (std::string(wire::guest_spool_path) + "/stream")
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

Result<> attach() {
  const sockaddr_un address = stream_address();
  Fd socket;
  const auto connected = [&] {
    socket = Fd(::socket(AF_UNIX, SOCK_STREAM, 0));
    return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
           0;
  };
  if (!poll_until(connected, 20s)) return os_error("reach", "the guest");

  // One process for each direction. Whichever ends first ends the other.
  const pid_t child = ::fork();
  if (child < 0) return os_error("start", "a process");
  const int to = child == 0 ? socket.get() : STDOUT_FILENO;
  const auto copied = read_pieces(child == 0 ? STDIN_FILENO : socket.get(),
                                  [&](std::string_view piece) { return write_all(to, piece); });
  ::shutdown(socket.get(), SHUT_RDWR);
  if (child > 0) ::kill(child, SIGKILL);
  return copied;
}

// A cluster may apply its policies a moment after a pod has started.
Result<> probe(const std::string& address, const std::string& port) {
  sockaddr_in6 six{.sin6_family = AF_INET6,
                   .sin6_port = htons(static_cast<std::uint16_t>(parse_integer(port).value_or(0)))};
  sockaddr_in four{.sin_family = AF_INET, .sin_port = six.sin6_port};
  const bool is_four = ::inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1;
  if (!is_four && ::inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) != 1)
    return Error{Code::invalid_argument, quote(address) + " is not an address", {}};

  const auto is_blocked = [&] {
    const Fd socket(::socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM, 0));
    const timeval limit{.tv_sec = 2, .tv_usec = 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    const int status =
        is_four ? ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four)
                : ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six);
    // A pod that has no route yet shows nothing about the policy.
    return socket && status != 0 && errno != ENETUNREACH;
  };
  // Few enough that the listener's queue holds them all, or that would pass for a block.
  for (int attempt = 0, in_a_row = 0; attempt < 8; ++attempt) {
    in_a_row = is_blocked() ? in_a_row + 1 : 0;
    if (in_a_row == 3) return {};
    std::this_thread::sleep_for(500ms);
  }
  return Error{Code::denied, "the connection was made", {}};
}

Result<> install() {
  const auto program = read_file("/proc/self/exe", 256 * mib);
  return program ? replace_file(wire::container_guest_path, *program, 0755) : program.error();
}

Result<> write_archive(Fd workspace) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const Undo release(&release_held_processes);
  RETURN_IF_ERROR(hold_processes());
  Packer packer(walk_tree(std::move(workspace)), Packer::Kind::exact);
  while (true) {
    const auto piece = packer.next();
    if (!piece) return piece.error();
    if (piece->empty()) return {};
    RETURN_IF_ERROR(write_all(STDOUT_FILENO, *piece));
  }
}

// Kubernetes may drop the last output of a process that has ended. So this one stays until the
// operator has read it all, and closes its input.
Result<> pack(Fd workspace) {
  RETURN_IF_ERROR(write_archive(std::move(workspace)));
  return read_pieces(STDIN_FILENO, [](std::string_view /*piece*/) { return Result<>(); });
}

Result<> unpack(Fd workspace) {
  Unpacker unpacker(std::move(workspace), Unpacker::Kind::copy);
  const auto read = read_pieces(STDIN_FILENO, std::bind_front(&Unpacker::feed, &unpacker));
  return read ? unpacker.finish() : read;
}

}  // namespace

void prepare_container() {
  std::ignore = std::signal(SIGTERM, [](int) { ::_exit(0); });
  std::ignore = remove_tree(wire::guest_spool_path);
  std::ignore = make_folder(wire::guest_spool_path, 0700);
  // A fresh ext4 volume has this, and git clones only into an empty folder.
  ::rmdir((std::string(wire::workspace_path) + "/lost+found").c_str());
}

Result<Fd> listen_in_container() {
  const sockaddr_un address = stream_address();
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0)
    return os_error("listen in", wire::guest_spool_path);
  return socket;
}

StringMap image_environment() {
  StringMap variables;
  for (const auto& entry : current_environment()) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos && !entry.starts_with("KUBERNETES_"))
      variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  return variables;
}

wire::ReadCounters::Reply read_counters() {
  if (exists("/sys/fs/cgroup/cgroup.controllers")) {
    return {counter("cpu.stat", "usage_usec") / 1000,
            std::max(counter("memory.current") - counter("memory.stat", "inactive_file"), 0L),
            counter("memory.events", "oom_kill"), counter("pids.current"),
            counter("pids.events", "max")};
  }
  return {counter("cpuacct/cpuacct.usage") / 1'000'000,
          std::max(counter("memory/memory.usage_in_bytes") -
                       counter("memory/memory.stat", "total_inactive_file"),
                   0L),
          counter("memory/memory.oom_control", "oom_kill"), counter("pids/pids.current"),
          counter("pids/pids.events", "max")};
}

std::optional<Result<>> run_errand(const Strings& arguments) {
  const std::string mode = arguments.empty() ? "" : arguments[0];
  if (mode == "--probe" && arguments.size() == 3) return probe(arguments[1], arguments[2]);
  if (mode == match_ignored_option) return serve_ignore_queries();
  if (mode == "--touch" && arguments.size() == 2) return replace_file(arguments[1], "", 0600);
  if (mode == "--install") return install();
  if (mode == "--attach") return attach();
  if (mode != "--pack" && mode != "--unpack") return std::nullopt;
  auto workspace = open_file(wire::workspace_path, O_DIRECTORY);
  if (!workspace) return workspace.error();
  return mode == "--pack" ? pack(std::move(*workspace)) : unpack(std::move(*workspace));
}

}  // namespace paddock::guest
