#include "sandboxes/sandboxes.h"

namespace paddock {

Sandboxes::Sandboxes(Store& store, Host& local_host, Traits host_traits, Profiles all_profiles)
    : host(local_host),
      traits(std::move(host_traits)),
      profiles(std::move(all_profiles)),
      registry(store),
      lifecycle(registry, host, dialler, profiles) {}

Task<Result<Visit>> Sandboxes::enter(Caller caller, std::string reference, std::stop_token stop) {
  const auto found = registry.find(caller, reference);
  if (!found) co_return found.error();
  const SandboxPtr& sandbox = *found;

  // Many clients give up after a minute, and should hear why first.
  co_await wait_for_start(sandbox, after(45s), stop);
  if (auto ready = co_await lifecycle.make_ready(sandbox); !ready) co_return ready.error();
  co_return Visit(sandbox);
}

Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress) {
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  std::string told;
  while (sandbox->record.status == Status::starting && !stop.stop_requested()) {
    if (on_progress && told != sandbox->progress) {
      told = sandbox->progress;
      co_await on_progress({"progress", {"building the image: " + told}});
    } else if (!co_await sandbox->changed.wait(deadline)) {
      break;
    }
  }
}

}  // namespace paddock
