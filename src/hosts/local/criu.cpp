#include "hosts/local/criu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <future>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "base/undo.h"
#include "hosts/local/criu_messages.h"
#include "hosts/local/criu_watchdog.h"
#include "hosts/local/dumps.h"
#include "hosts/local/earlier_dumps.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/network.h"
#include "hosts/local/outside_mounts.h"
#include "os/confined.h"

namespace paddock {
namespace {

constexpr auto stall_limit = 1min;

// The network is set up afresh, and its lock keeps a busy loopback stream still during the dump.
// A connection that waits to be accepted is dropped, or no busy server could ever be saved.
constexpr auto shared_options =
    "manage-cgroups=ignore\ntcp-established\nskip-in-flight\nfile-locks\nlink-remap\n"
    "ghost-limit 512M\nempty-ns net\nnetwork-lock nftables\nlog-file log\n";

// Every mount that comes from outside. The masks in /proc are not among them: declared so, one came
// back writable.
std::vector<OutsideMount> external_mounts(const InstanceId& instance, const InstanceRecord& record,
                                          const Cgroup& cgroup) {
  auto mounts = outside_mounts(instance, record, cgroup);
  for (const char* device :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/random", "/dev/urandom"})
    mounts.push_back({device, device, device});
  return mounts;
}

// CRIU knows a mount by its real path, and the way to a volume may lead through links. The sandbox
// has made those, so the path is taken only if it is as harmless as any that a user may give.
std::string real_target(pid_t guest, const std::string& target) {
  if (!mount_target(target)) return target;
  const auto root = open_file(fmt::format("/proc/{}/root", guest), O_DIRECTORY);
  const auto folder =
      root ? open_confined(*root, split(target, '/'), Symlinks::followed_inside, IfMissing::fail)
           : root.error();
  if (!folder) return target;
  const std::string real = read_link(Fd(), fmt::format("/proc/self/fd/{}", (*folder)->get()));
  return mount_target(real) ? real : target;
}

using HookHandler = std::function<Result<>(const CriuReply&)>;

struct Conversation {
  HookHandler on_hook;
  std::string last_hook;  // CRIU is not needed once this one has succeeded.
  std::function<std::int64_t(pid_t criu)> progress;  // It rises while CRIU works.
  std::function<bool()> is_futile;
};

// Empty if CRIU has ended or stalled, or waiting has become futile.
std::optional<CriuReply> next_reply(const Child& criu, const Fd& socket, const Conversation& how) {
  Deadline deadline = after(stall_limit);
  for (std::int64_t reached = 0; !wait_readable(socket, after(200ms));) {
    if (const auto now = how.progress(criu.id()); now > reached) {
      reached = now;
      deadline = after(stall_limit);
    }
    if (Clock::now() > deadline || how.is_futile()) return std::nullopt;
    // If it was killed, its children may keep the socket open.
    if (wait_readable(criu.pidfd(), Clock::now()) && !wait_readable(socket, Clock::now()))
      return std::nullopt;
  }
  std::array<char, 8192> packet{};
  const ssize_t count = ::recv(socket.get(), packet.data(), packet.size(), 0);
  return parse_criu_reply({packet.data(), static_cast<std::size_t>(std::max(count, 0L))});
}

enum class Outcome : std::uint8_t { succeeded, failed, silent };

// `hooks` gets the first error of a hook.
Outcome converse(const Child& criu, const Fd& socket, std::string message, const Conversation& how,
                 Result<>& hooks) {
  while (::send(socket.get(), message.data(), message.size(), 0) >= 0) {
    const auto reply = next_reply(criu, socket, how);
    if (!reply) break;
    if (reply->hook.empty()) return reply->success ? Outcome::succeeded : Outcome::failed;
    // After a failure CRIU still has hooks to run as it undoes its work.
    auto handled = how.on_hook(*reply);
    if (handled && hooks && reply->hook == how.last_hook) return Outcome::succeeded;
    message = criu_hook_answer(handled.has_value());
    if (hooks) hooks = std::move(handled);
  }
  return Outcome::silent;
}

// Process 1 cannot finish its exit while CRIU traces the others, and CRIU waits for it to.
bool is_exiting(pid_t id) { return !exists(fmt::format("/proc/{}/ns/mnt", id)); }

std::int64_t bytes_read_by(pid_t id) {
  return cgroup_counter(read_file(fmt::format("/proc/{}/io", id)).value_or(""), "rchar:");
}

// Only a `conflict` makes the gateway give the memory up, so a shortage must not be one.
Error restore_failure(const CriuFailure& failure) {
  const auto says = [&](const char* text) {
    return failure.reason.find(text) != std::string::npos;
  };
  if (says("killed by signal 9") || says("No space left") || says("Cannot allocate memory") ||
      says("temporarily unavailable")) {
    return {Code::exhausted, "there is no room to restore its memory: " + failure.reason,
            "Try again later, or give its memory up by stopping it with memory set to false."};
  }
  return {Code::conflict, "its memory cannot be restored: " + failure.reason, files_only_remedy};
}

Error refusal(const CriuFailure& failure, const Cgroup& cgroup) {
  if (failure.reason.find("No space left") != std::string::npos) {
    return {Code::exhausted, "the gateway's disk is too full to save memory", short_of_disk_remedy};
  }
  std::string what = "a process";
  for (const pid_t pid : failure.numbers) {
    if (const auto name = cgroup.describe_process(pid); !name.empty()) {
      what = name;
      break;
    }
  }
  return {Code::conflict, fmt::format("{} cannot be saved: {}", what, failure.reason),
          "End that process, or repeat with memory set to false to keep only files."};
}

}  // namespace

struct Criu::Job {
  CriuAction action;
  InstanceId instance;
  std::string images;
  pid_t pid = 0;
  std::string options;
  std::function<Result<Started>(int output)> start;
  Conversation conversation;
  std::stop_token stop;
  std::function<Error(const CriuFailure&)> explain;
  std::function<void()> on_silence;
};

Result<Criu::Started> Criu::start(Command command, int output) const {
  auto ends = make_socket_pair(SOCK_SEQPACKET);
  if (!ends) return ends.error();
  command.argv = {program_, "swrk", "3"};
  command.inherited.insert(command.inherited.begin(), ends->second.get());
  command.setup.emplace_back(step::NewSession{});
  auto child = Child::start(command, output);
  if (!child) return child.error();
  return Started{std::move(*child), std::move(ends->first)};
}

Result<Criu::Started> Criu::fork_holder(const Restore& request, const Cgroup& cgroup,
                                        const Strings& environment, int mounts, int output) {
  auto ends = make_socket_pair(SOCK_SEQPACKET);
  auto joining = cgroup.open_for_joining();
  if (!ends || !joining) return ends ? joining.error() : ends.error();
  auto forked = request.holder->fork_restorer({request.images, environment, ends->first,
                                               std::move(ends->second), output, mounts,
                                               std::move(*joining), request.stop});
  if (!forked) return forked.error();
  RETURN_IF_ERROR(cgroup.note_shared_bytes(forked->shared_bytes));
  return Started{std::move(forked->criu), std::move(ends->first)};
}

Result<> Criu::run(const Job& job) {
  const std::string work = scratch_path + "/" + job.instance;
  const Undo clean([&] { std::ignore = remove_tree(work); });
  RETURN_IF_ERROR(make_folder(work));
  const auto options = fmt::format("{}work-dir {}\n{}", shared_options, work, job.options);
  RETURN_IF_ERROR(replace_file(work + "/options", options, 0600));

  const auto output = open_file(work + "/output", O_WRONLY | O_CREAT);
  auto started = output ? job.start(output->get()) : output.error();
  if (!started) return started.error();
  auto& [child, ours] = *started;

  const bool is_dump = job.action == CriuAction::dump;
  std::optional<CriuWatchdog> watchdog;
  if (is_dump) watchdog.emplace(child);

  Result<> hooks;
  const Outcome outcome =
      converse(child, ours, criu_request(job.action, job.pid, job.images, work + "/options"),
               job.conversation, hooks);
  if (outcome != Outcome::succeeded && job.stop.stop_requested()) return call_cancelled();
  if (outcome == Outcome::silent && is_dump) {
    ours = Fd();
    abort_dump(child);
    child.wait();
    job.on_silence();
  }
  if (!hooks || outcome == Outcome::succeeded) return hooks;
  if (outcome == Outcome::silent) {
    return Error{
        Code::unavailable,
        is_dump ? "CRIU ended or stalled without an answer, and processes may have ended with it"
                : "CRIU ended or stalled without an answer",
        "Try again, or give the memory up with memory set to false."};
  }
  return job.explain(read_criu_log(read_file(work + "/log").value_or("") +
                                   read_file(work + "/output").value_or("")));
}

void Criu::clean_up_after(const Cgroup& cgroup, Confinement confinement) {
  if (const Fd guest = cgroup.guest()) std::ignore = unblock_network(guest, confinement);
  cgroup.each_process(&release_connections);
}

Result<> Criu::dump(const Dump& request, const InstanceRecord& record, const Cgroup& cgroup) const {
  const pid_t guest = cgroup.guest_id();
  if (guest == 0) return Error{Code::not_found, "the machine is not running", "Try again."};
  std::string options = request.leave_running ? "leave-running\n" : "";
  Command command{.inherited = {lock_}, .ignored_signal = SIGXFSZ};
  command.environment.push_back("CRIU_EARLIER_DUMP=" + earlier_dumps::path(request.instance));
  const auto frames = request.holder != nullptr ? request.holder->open_frames() : std::vector<Fd>();
  for (const Fd& fd : frames) command.inherited.push_back(fd.get());
  if (!frames.empty()) command.environment.emplace_back("CRIU_HOLDER_FDS=5 6");
  std::string& shared_paths = command.environment.emplace_back("CRIU_SHARED_PATHS=");
  for (const auto& mount : external_mounts(request.instance, record, cgroup)) {
    const std::string target = real_target(guest, mount.target);
    options += fmt::format("external mnt[{}]:{}\n", target, mount.key);
    if (mount.is_shared) shared_paths += target + ":";
  }
  bool saved = false;
  const auto on_hook = [&](const CriuReply& reply) {
    saved = saved || reply.hook == "post-dump";
    return reply.hook == "post-dump" ? request.while_frozen() : Result<>();
  };
  const Job job{
      .action = CriuAction::dump,
      .instance = request.instance,
      .images = request.images,
      .pid = guest,
      .options = options,
      .start = [&](int output) { return start(command, output); },
      .conversation = {on_hook, request.leave_running ? "" : "post-dump",
                       [&](pid_t criu) {
                         return dumps::bytes_in(request.images) + bytes_read_by(criu);
                       },
                       [&] { return request.stop.stop_requested() || is_exiting(guest); }},
      .stop = request.stop,
      .explain = [&](const CriuFailure& failure) { return refusal(failure, cgroup); },
      .on_silence = [&] { clean_up_after(cgroup, record.confinement()); }};

  const Deadline patience = after(5s);
  auto dumped = run(job);
  if (dumped || saved || dumped.error().code != Code::conflict || Clock::now() > patience)
    return dumped;
  // A process that is caught as it ends fails a dump, and is gone a moment later.
  for (const auto& name : list_folder(request.images))
    std::ignore = remove_tree(request.images + "/" + name);
  return run(job);
}

Result<> Criu::restore(const Restore& request, const InstanceRecord& record,
                       const Cgroup& cgroup) const {
  std::string options = fmt::format("root {}\n", launch_root_path);
  for (const auto& list :
       {external_mounts(request.instance, record, cgroup), mounts_of_other_cgroups(cgroup)}) {
    for (const auto& mount : list)
      options += fmt::format("external \"mnt[{}]:{}\"\n", mount.key, mount.source);
  }

  // The processes land in CRIU's own cgroup.
  auto mounts = make_mount_namespace(request.mounting);
  if (!mounts) return mounts.error();
  Command command{.setup = {step::Enter{mounts->get(), CLONE_NEWNS}}};
  if (dumps::is_copy(request.instance)) command.environment.emplace_back("CRIU_IS_COPY=1");
  command.environment.push_back(
      fmt::format("CRIU_USERNS_OWNER={}", namespace_owner(request.instance)));
  const auto placed = cgroup.place(command);
  if (!placed) return placed.error();

  const auto start_criu = [&](int output) {
    const Fd last_use = std::move(*mounts);
    if (request.holder != nullptr) {
      auto forked = fork_holder(request, cgroup, command.environment, last_use.get(), output);
      if (forked || request.stop.stop_requested()) return forked;
    }
    return start(command, output);
  };

  pid_t guest = 0;
  std::future<Result<>> rules;  // CRIU goes on meanwhile, since its own lock drops every packet.
  const auto on_hook = [&](const CriuReply& reply) -> Result<> {
    if (reply.hook == "setup-namespaces") {
      Fd process = open_pidfd(guest = reply.pid);
      RETURN_IF_ERROR(make_network(process, record.confinement()));
      rules = std::async(std::launch::async, [&record, process = std::move(process)] {
        return load_network_rules(process, record.confinement());
      });
    }
    if (reply.hook != "post-restore") return {};
    RETURN_IF_ERROR(rules.get());
    return request.before_resuming();
  };
  return run({.action = CriuAction::restore,
              .instance = request.instance,
              .images = request.images,
              .options = options,
              .start = start_criu,
              .conversation = {on_hook, "", [&](pid_t) { return cgroup.held_bytes(); },
                               [&] {
                                 return request.stop.stop_requested() ||
                                        (guest != 0 && is_exiting(guest));
                               }},
              .stop = request.stop,
              .explain = &restore_failure});
}

}  // namespace paddock
