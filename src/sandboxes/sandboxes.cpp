#include "sandboxes/sandboxes.h"

namespace paddock {

Visit::Visit(SandboxPtr sandbox) : sandbox_(std::move(sandbox)) { ++sandbox_->visitors; }

Visit::~Visit() {
  if (!sandbox_) return;
  --sandbox_->visitors;
  sandbox_->idleness = {};
}

Sandboxes::Sandboxes(Store& store, Host& local_host, Traits host_traits, Profiles all_profiles,
                     std::size_t warm_count)
    : host(local_host),
      traits(std::move(host_traits)),
      profiles(std::move(all_profiles)),
      links(host, profiles),
      registry(store),
      inventory(store, registry, host),
      warm_pool(inventory, host, warm_count),
      images(store, inventory, warm_pool),
      lifecycle(registry, inventory, host, links) {}

// NOLINTNEXTLINE(readability-make-member-function-const): a visit changes its sandbox.
Task<Result<Visit>> Sandboxes::use(Caller caller, std::string reference, std::stop_token stop) {
  const auto found = registry.find(caller, reference);
  if (!found) co_return found.error();
  Visit visit(*found);
  // Many clients give up after a minute, and should hear why first.
  co_await wait_for_start(*found, after(45s), stop);
  co_return visit;
}

Task<Result<Visit>> Sandboxes::enter(Caller caller, std::string reference, std::stop_token stop) {
  auto visit = co_await use(std::move(caller), std::move(reference), std::move(stop));
  if (!visit) co_return visit;
  const SandboxPtr sandbox = visit->sandbox();
  const auto turn = co_await sandbox->transition.acquire();
  if (auto awake = co_await lifecycle.wake(sandbox, false); !awake) co_return awake.error();
  visit->link_ = sandbox->link;
  co_return visit;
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
