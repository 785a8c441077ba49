#include "gateway/gateway.h"

#include "base/log.h"
#include "gateway/front_door.h"
#include "hosts/operator/client.h"
#include "sandboxes/sweeper.h"

namespace paddock {
namespace {

// Every step is safe against a crash, so there is no other way to stop.
Task<> stop_on_signal() {
  co_await termination_signal();
  log("stopping; sandboxes run on");
  exit_now(0);
}

}  // namespace

Task<Error> run_gateway(GatewayStart start) {
  spawn(stop_on_signal());
  const auto store = Store::open(start.database);
  if (!store) co_return store.error();
  Keys keys(**store);
  if (auto loaded = co_await keys.load(start.first_key); !loaded) co_return loaded.error();

  OperatorClient host(std::move(start.link));
  const auto traits = co_await host.traits();
  if (!traits) co_return Error{Code::unavailable, "the local host could not start", {}};
  if (!traits->no_disk_limit.empty()) {
    log("disks are plain folders, without limits: {}", traits->no_disk_limit);
  }
  if (!traits->no_memory.empty()) log("forks and sleep keep only files: {}", traits->no_memory);

  Sandboxes sandboxes(**store, host, *traits, start.settings.profiles, start.settings.pool_size);
  if (auto loaded = co_await sandboxes.images.load(); !loaded) co_return loaded.error();
  if (auto recovered = co_await sandboxes.lifecycle.recover(); !recovered)
    co_return recovered.error();

  spawn(sweep_sandboxes(sandboxes));

  std::vector<std::string> names{start.settings.listen.host};
  if (start.settings.public_url) names.push_back(start.settings.public_url->authority.host);
  const auto signer = co_await Signer::load(**store);
  if (!signer) co_return signer.error();
  const Services services{
      sandboxes, *signer,
      start.settings.public_url ? start.settings.public_url->text() : start.url};
  FrontDoor door(services, keys, std::move(names));
  for (Fd& listener : start.listeners) {
    spawn(http::serve(std::move(listener), std::bind_front(&FrontDoor::handle, &door)));
  }
  start.on_ready();

  // Without root we cannot start another operator, so whatever started us must start us again.
  co_await host.ended();
  log("the operator has ended; stopping");
  exit_now(1);
}

}  // namespace paddock
