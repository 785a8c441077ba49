#include "hosts/local/memory_holder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/files.h"
#include "hosts/local/dumps.h"
#include "os/passed_descriptor.h"

namespace paddock {
namespace {

constexpr auto holder_variable = "CRIU_HOLDER=1";

Result<PassedDescriptor> await_report(const Fd& socket, Deadline deadline,
                                      const std::stop_token& stop) {
  while (!wait_readable(socket, after(200ms))) {
    if (stop.stop_requested()) return call_cancelled();
    if (Clock::now() > deadline) return Error{Code::unavailable, "a holder does not answer", {}};
  }
  auto report = receive_descriptor(socket.get());
  if (!report) return Error{Code::unavailable, "a holder has ended", {}};
  return std::move(*report);
}

// Enough for a disk that reads 10 MiB a second.
Deadline time_to_read(const std::string& dump) {
  return after(1min + std::chrono::seconds(dumps::bytes_in(dump) / (10 * mib)));
}

}  // namespace

MemoryHolder::~MemoryHolder() {
  if (!process_.pidfd()) return;
  process_.kill();
  wait_readable(process_.pidfd(), after(10s));
}

bool MemoryHolder::has_ended() const { return wait_readable(process_.pidfd(), Clock::now()); }

Result<MemoryHolder> MemoryHolder::await_load(Child process, Fd socket, const Load& what) {
  MemoryHolder holder(std::move(process), std::move(socket));
  auto loaded = await_report(holder.socket_, time_to_read(what.dump), what.stop);
  if (!loaded) return loaded.error();
  holder.bytes_ = loaded->number;
  holder.extents_ = std::move(loaded->fd);
  return holder;
}

Result<MemoryHolder> MemoryHolder::load(const std::string& program, const Load& what) {
  auto ends = make_socket_pair(SOCK_SEQPACKET);
  if (!ends) return ends.error();
  const auto dump = open_file(what.dump, O_DIRECTORY);
  const auto nowhere = open_file("/dev/null", O_WRONLY);
  if (!dump || !nowhere) return (dump ? nowhere : dump).error();
  Command command{.argv = {program, "swrk", "3"},
                  .environment = {holder_variable},
                  .inherited = {ends->second.get(), dump->get()}};
  const auto placed = what.cgroup.place(command);
  auto child = placed ? Child::start(command, nowhere->get()) : placed.error();
  if (!child) return child.error();
  ends->second = Fd();
  RETURN_IF_ERROR(await_report(ends->first, after(1min), what.stop));
  return await_load(std::move(*child), std::move(ends->first), what);
}

Result<Child> MemoryHolder::fork(Fork& how) const {
  const auto dump = open_file(how.dump, O_DIRECTORY);
  if (!dump) return dump.error();
  std::vector<int> fds{how.theirs.get(), dump->get(), how.output};
  if (how.mounts >= 0) fds.push_back(how.mounts);
  for (const Fd& entrance : how.cgroup) fds.push_back(entrance.get());
  std::string environment;
  for (const auto& variable : how.environment) environment.append(variable).push_back('\0');
  if (!send_descriptors(socket_.get(), environment, fds)) return os_error("reach", "a holder");
  how.theirs = Fd();

  auto born = await_report(how.ours, after(10s), how.stop);
  // Until it has read the message, that keeps the instance's disk mounted.
  if (!born && born.error().code == Code::unavailable) {
    process_.kill();
    wait_readable(process_.pidfd(), after(10s));
  }
  if (!born) return born.error();
  return Child(static_cast<pid_t>(born->number), std::move(born->fd));
}

Result<MemoryHolder> MemoryHolder::derive(const Load& what) const {
  auto ends = make_socket_pair(SOCK_SEQPACKET);
  const auto nowhere = open_file("/dev/null", O_WRONLY);
  if (!ends || !nowhere) return ends ? nowhere.error() : ends.error();
  Fork how{.dump = what.dump,
           .environment = {holder_variable},
           .ours = ends->first,
           .theirs = std::move(ends->second),
           .output = nowhere->get(),
           .stop = what.stop};
  auto child = fork(how);
  if (!child) return child.error();
  return await_load(std::move(*child), std::move(ends->first), what);
}

Result<MemoryHolder::Restorer> MemoryHolder::fork_restorer(Fork how) const {
  auto child = fork(how);
  if (!child) return child.error();
  const auto loaded = await_report(how.ours, time_to_read(how.dump), how.stop);
  if (!loaded) return loaded.error();
  return Restorer{std::move(*child), loaded->number};
}

std::vector<Fd> MemoryHolder::open_frames() const {
  auto frames = open_file(fmt::format("/proc/{}/pagemap", process_.id()), O_RDONLY);
  auto extents = open_file(path_of(extents_), O_RDONLY);
  std::vector<Fd> both;
  // Its id may be another's by now.
  if (!frames || !extents || has_ended()) return both;
  both.push_back(std::move(*frames));
  both.push_back(std::move(*extents));
  return both;
}

}  // namespace paddock
