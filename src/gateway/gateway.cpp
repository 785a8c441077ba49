#include "gateway/gateway.h"

#include "base/log.h"
#include "gateway/back_door.h"
#include "gateway/backup_service.h"
#include "gateway/front_door.h"
#include "gateway/reload.h"
#include "hosts/operator/client.h"
#include "sandboxes/admission.h"
#include "sandboxes/sweeper.h"

namespace paddock {
namespace {

// Every step is safe against a crash, so there is no other way to stop.
Task<> stop_on_signal(std::shared_ptr<const Services*> services) {
  co_await termination_signal();
  if (*services != nullptr) {
    std::ignore = co_await (*services)->meter.save();
    co_await (*services)->audit.settle();
  }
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
  const auto serving = std::make_shared<const Services*>();
  spawn(stop_on_signal(serving));
  const auto store = Store::open(start.folder + "/paddock.db");
  if (!store) co_return store.error();
  Accounts accounts(**store);
  if (auto loaded = co_await accounts.load(start.first_key); !loaded) co_return loaded.error();

  OperatorClient host(std::move(start.link));
  const auto traits = co_await host.traits();
  if (!traits) co_return Error{Code::unavailable, "the local host could not start", {}};
  if (!traits->no_disk_limit.empty()) {
    log("disks are plain folders, without limits: {}", traits->no_disk_limit);
  }
  if (!traits->no_memory.empty()) log("forks and sleep keep only files: {}", traits->no_memory);

  Sandboxes sandboxes(**store, host, *traits, start.settings.profiles, start.settings.pool_size);
  Vault vault(**store, start.vault_key);
  if (auto loaded = co_await vault.load(); !loaded) co_return loaded.error();
  Keyring keyring(**store, start.vault_key);
  if (auto loaded = co_await keyring.load(); !loaded) co_return loaded.error();
  const auto signer = co_await Signer::load(keyring);
  if (!signer) co_return signer.error();
  const Settings& settings = start.settings;
  const std::string url = settings.public_url ? settings.public_url->text() : start.url;
  Shares shares(sandboxes, accounts, *signer, share_addresses(settings));
  Artifacts artifacts(**store, sandboxes.registry, start.folder + "/artifacts",
                      settings.host.disk_reserve);
  Links links(sandboxes, accounts, artifacts, *signer);
  Identity identity(keyring, url);
  Batch batch(**store);
  History history(**store, batch, settings.history_retention);
  Skills skills(**store, history);
  Audit audit(**store, batch);
  Leases leases(sandboxes.profiles, sandboxes.registry, vault, keyring, audit, settings.resolvers);
  SecretProxy proxy(keyring, leases, start.outward);
  leases.authority = std::bind_front(&SecretProxy::certificate, &proxy);
  WebClient trusted(sandboxes.links.dialler, start.outward, unrestricted_egress());
  WebClient pages(sandboxes.links.dialler, start.outward, settings.fetch.egress);
  WebSearch search(**store, leases, trusted, settings.search);
  WebFetch fetch(pages, settings.fetch);
  WebClient upstreams(sandboxes.links.dialler, start.outward, settings.connections_egress);
  Broker broker(**store, sandboxes, vault, leases, upstreams);
  Collection<Environment> environments(**store, "environment");
  Meter meter(**store, sandboxes, static_cast<double>(settings.rate_millionths) / 1e6);
  const Admission admission(accounts, sandboxes.registry, [&](const std::string& workspace) {
    auto items = sandboxes.images.stored_in(workspace);
    std::ranges::move(artifacts.stored_in(workspace), std::back_inserter(items));
    return items;
  });
  sandboxes.registry.oversight = {
      [&](std::span<const SandboxRecord> records, bool are_new) {
        const auto affordable = meter.check_cap(records.front());
        return affordable ? admission.admit(records, are_new) : affordable;
      },
      std::bind_front(&Broker::outfit, &broker), std::bind_front(&Meter::observe, &meter),
      std::bind_front(&Admission::admit_more, &admission)};
  Activity activity;
  Metrics metrics;
  Invitations invitations(accounts);
  const Services services{url,    sandboxes, keyring, *signer,    shares,       artifacts,
                          links,  identity,  history, skills,     audit,        vault,
                          leases, search,    fetch,   accounts,   environments, meter,
                          broker, activity,  metrics, invitations};
  sandboxes.links.dialler.proxy = settings.upstream_proxy;
  sandboxes.workspace_defaults = settings.workspaces;
  sandboxes.links.amenities = back_door(services, proxy);

  auto loaded = co_await artifacts.load();
  if (loaded) loaded = identity.load();
  if (loaded) loaded = co_await audit.load();
  if (loaded) loaded = co_await search.load();
  if (loaded) loaded = co_await sandboxes.hosts.load();
  if (loaded) loaded = co_await sandboxes.images.load();
  if (loaded) loaded = co_await environments.load();
  if (loaded) loaded = co_await broker.configs.load();
  if (loaded) loaded = co_await sandboxes.lifecycle.recover();
  if (loaded) loaded = co_await meter.load();
  if (!loaded) co_return loaded.error();
  spawn(sweep_sandboxes(sandboxes, accounts));
  spawn(sandboxes.memory.watch());
  spawn(sandboxes.inventory.tidy());
  spawn(serve_backups(std::move(start.backup_listener), services, **store, start.folder));
  spawn(meter.run());
  spawn(broker.sweep());
  spawn(artifacts.sweep());
  spawn(history.sweep());
  spawn(reload_on_hang_up(std::move(start.settings_lender), services, start.tls));
  *serving = &services;

  std::vector<std::string> names{settings.listen.host};
  if (settings.public_url) names.push_back(settings.public_url->authority.host);
  SignIn sign_in(services, trusted, settings.oidc);
  FrontDoor door(services, sign_in, std::move(names), settings.trusted_proxies);
  for (Fd& listener : start.listeners) {
    spawn(http::serve(std::move(listener), std::bind_front(&FrontDoor::handle, &door),
                      [&] { return start.tls; }));
  }
  start.on_ready();

  // Without root we cannot start another operator, so whatever started us must start us again.
  co_await host.ended();
  log("the operator has ended; stopping");
  exit_now(1);
}

}  // namespace paddock
