#include "gateway/gateway.h"

#include "base/log.h"
#include "gateway/back_door.h"
#include "gateway/front_door.h"
#include "hosts/operator/client.h"
#include "sandboxes/sweeper.h"

namespace paddock {
namespace {

// Every step is safe against a crash, so there is no other way to stop.
Task<> stop_on_signal(std::shared_ptr<History*> history) {
  co_await termination_signal();
  if (*history != nullptr) co_await (*history)->settle();
  log("stopping; sandboxes run on");
  exit_now(0);
}

ShareAddresses share_addresses(const Settings& settings) {
  if (settings.share_domain.empty()) return {{"http", {"localhost", settings.listen.port}}};
  Origin base =
      settings.public_url.value_or(Origin{settings.tls ? "https" : "http", settings.listen});
  base.authority.host = settings.share_domain;
  return {base};
}

}  // namespace

Task<Error> run_gateway(GatewayStart start) {
  const auto open_history = std::make_shared<History*>();
  spawn(stop_on_signal(open_history));
  const auto store = Store::open(start.folder + "/paddock.db");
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
  const auto signer = co_await Signer::load(**store);
  if (!signer) co_return signer.error();
  const Settings& settings = start.settings;
  const std::string url = settings.public_url ? settings.public_url->text() : start.url;
  Shares shares(sandboxes, keys, *signer, share_addresses(settings));
  Artifacts artifacts(**store, start.folder + "/artifacts");
  Links links(sandboxes, artifacts, *signer);
  Identity identity(**store, url);
  History history(**store, settings.history_retention);
  Skills skills(**store, history);
  Audit audit(**store);
  Vault vault(**store, start.vault_key);
  Leases leases(sandboxes.profiles, vault, audit, settings.resolvers);
  SecretProxy proxy(**store, leases, start.outward);
  leases.authority = std::bind_front(&SecretProxy::certificate, &proxy);
  WebClient trusted(sandboxes.links.dialler, start.outward, unrestricted_egress());
  WebClient pages(sandboxes.links.dialler, start.outward, settings.fetch.egress);
  WebSearch search(**store, leases, trusted, settings.search);
  WebFetch fetch(pages, settings.fetch);
  const Services services{url,     sandboxes, *signer, shares, artifacts, links,  identity,
                          history, skills,    audit,   vault,  leases,    search, fetch};
  sandboxes.links.dialler.proxy = settings.upstream_proxy;
  sandboxes.workspace_defaults = settings.workspaces;
  sandboxes.links.amenities = back_door(services, proxy);

  auto loaded = co_await artifacts.load();
  if (loaded) loaded = co_await identity.load();
  if (loaded) loaded = co_await vault.load();
  if (loaded) loaded = co_await search.load();
  if (loaded) loaded = co_await sandboxes.images.load();
  if (loaded) loaded = co_await sandboxes.lifecycle.recover();
  if (!loaded) co_return loaded.error();
  spawn(sweep_sandboxes(sandboxes));
  spawn(artifacts.sweep());
  spawn(history.sweep());
  *open_history = &history;

  std::vector<std::string> names{settings.listen.host};
  if (settings.public_url) names.push_back(settings.public_url->authority.host);
  FrontDoor door(services, keys, std::move(names), settings.trusted_proxies);
  for (Fd& listener : start.listeners) {
    spawn(http::serve(std::move(listener), std::bind_front(&FrontDoor::handle, &door), start.tls));
  }
  start.on_ready();

  // Without root we cannot start another operator, so whatever started us must start us again.
  co_await host.ended();
  log("the operator has ended; stopping");
  exit_now(1);
}

}  // namespace paddock
