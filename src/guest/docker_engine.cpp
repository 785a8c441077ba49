#include "guest/docker_engine.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/ids.h"

namespace paddock::guest {
namespace {

constexpr auto engine_script =
#include "embedded/src/guest/docker_engine.sh.inc"
    ;

constexpr auto clients_socket = "/var/run/docker.sock";
// These two are the script's.
constexpr auto daemon_socket = "/run/paddock-docker.sock";
constexpr auto paused_list = "/var/lib/docker/paddock-paused";

// If a sandbox has this program, it runs whenever its containers have been started again.
constexpr auto restart_hook = "/.paddock/on-container-restart";

// `attach` is bind or connect.
Fd unix_socket(std::string_view path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  return attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(socket)
             : Fd();
}

}  // namespace

void DockerEngine::listen() {
  if (std::exchange(listens_, true)) return;
  ::unlink(clients_socket);
  Fd listener = unix_socket(clients_socket, &::bind);
  // For the profile's user too, whatever groups it is in.
  if (::listen(listener.get(), SOMAXCONN) == 0 && ::chmod(clients_socket, 0666) == 0)
    spawn(serve(std::move(listener)));
}

Task<> DockerEngine::serve(Fd listener) {
  Descriptor socket(std::move(listener));
  while (Fd client = co_await socket.accept())
    spawn(carry(std::make_shared<Descriptor>(std::move(client))));
}

Task<> DockerEngine::carry(std::shared_ptr<Descriptor> client) {
  if (auto started = co_await start(); !started) {
    jobs_.add_note(started.error().text());
  } else if (Fd daemon = unix_socket(daemon_socket, &::connect)) {
    co_await splice(std::move(client), std::make_shared<Descriptor>(std::move(daemon)));
  }
}

Task<Result<std::shared_ptr<Job>>> DockerEngine::run_script(std::string name, Strings words) {
  const bool serves = words[0] == "serve";
  words.insert(words.begin(), {"/bin/sh", "-c", engine_script, "sh"});
  if (serves) words.insert(words.begin(), {"/usr/bin/env", "unshare", "--mount"});
  return jobs_.start(
      {.id = new_id("job"),
       .command = std::move(name),
       .cwd = "/",
       .environment = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}},
       .argv = std::move(words)},
      Attachment::none);
}

Task<Result<>> DockerEngine::start() {
  Semaphore::Permit permit;
  while (!permit || is_paused_) {
    permit.reset();
    co_await changed_.wait_until([this] { return !is_paused_; });
    permit = co_await changing_.acquire();
  }
  if (daemon_ && daemon_->running()) co_return Result<>();
  if (daemon_) co_await daemon_->kill();

  const auto daemon = co_await run_script("the Docker Engine", {"serve"});
  if (!daemon) co_return daemon.error();
  daemon_ = *daemon;
  const auto readying = co_await run_script("starting the containers", {"resume"});
  if (!readying) co_return readying.error();
  const Deadline limit = after(5min);
  while ((*readying)->running() && daemon_->running() && Clock::now() < limit)
    co_await (*readying)->ended(after(50ms));
  co_await (*readying)->kill();
  if (daemon_->running()) co_return Result<>();
  const std::string said = daemon_->report({.max_bytes = 64 * kib}).err.head.data;
  co_return Error{
      Code::unavailable,
      "The Docker Engine did not start: " +
          std::string(trim(said).empty() ? "" : split(trim(said), '\n').back()),
      "The image `docker` has one that works. Its output is in the job " + daemon_->id() + "."};
}

Task<> DockerEngine::pause() {
  is_paused_ = true;
  const auto permit = co_await changing_.acquire();
  if (!daemon_) co_return;
  if (daemon_->running()) {
    const auto stopping = co_await run_script("stopping the containers",
                                              {"pause", std::to_string(daemon_->program())});
    if (stopping) co_await (*stopping)->ended(after(1min));
    co_await daemon_->ended(after(40s));
  }
  co_await daemon_->kill();
  daemon_.reset();
  had_containers_ = exists(paused_list);
}

void DockerEngine::resume() {
  is_paused_ = false;
  changed_.notify();
  if (!std::exchange(had_containers_, false)) return;
  resuming_until_ = after(45s);
  spawn(start_again());
}

Task<> DockerEngine::start_again() {
  const auto started = co_await start();
  if (started && exists(restart_hook))
    std::ignore = co_await run_script("after the containers' start", {"exec", restart_hook});
  jobs_.add_note_for_next(
      started
          ? "The containers were stopped and started again, because their memory cannot be saved. "
            "Their files and volumes are kept, and so is the memory of all other processes."
          : started.error().text());
  resuming_until_ = {};
  changed_.notify();
}

Task<> DockerEngine::wait_until_resumed() {
  if (Clock::now() >= resuming_until_) co_return;
  co_await changed_.wait_until([this] { return resuming_until_ == Deadline(); }, resuming_until_);
}

}  // namespace paddock::guest
