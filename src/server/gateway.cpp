#include "server/gateway.h"

#include "base/log.h"
#include "features/activity/activity_handlers.h"
#include "features/audit/audit_handlers.h"
#include "features/auth/people_handlers.h"
#include "features/auth/workspace_handlers.h"
#include "features/browser/browser_handlers.h"
#include "features/checkouts/checkout_handlers.h"
#include "features/checkouts/patch_handlers.h"
#include "features/connections/connection_handlers.h"
#include "features/connections/connection_tool_handlers.h"
#include "features/desktop/desktop_handlers.h"
#include "features/environments/environment_handlers.h"
#include "features/exec/exec_handlers.h"
#include "features/exec/job_handlers.h"
#include "features/files/file_detail_handlers.h"
#include "features/files/file_handlers.h"
#include "features/files/file_reading_handlers.h"
#include "features/files/file_search_handlers.h"
#include "features/files/transfer_handlers.h"
#include "features/files/transfer_url_handlers.h"
#include "features/history/history_handlers.h"
#include "features/hosts/host_handlers.h"
#include "features/identity/identity_handlers.h"
#include "features/images/image_handlers.h"
#include "features/lifecycle/hibernation_handlers.h"
#include "features/lifecycle/inspection_handlers.h"
#include "features/lifecycle/sandbox_handlers.h"
#include "features/lifecycle/stop_hooks.h"
#include "features/links/link_handlers.h"
#include "features/metadata_service/metadata_service.h"
#include "features/python/context_handlers.h"
#include "features/python/python_handlers.h"
#include "features/secrets/proxy.h"
#include "features/secrets/secret_handlers.h"
#include "features/secrets/secret_hooks.h"
#include "features/shares/share_handlers.h"
#include "features/skills/skill_handlers.h"
#include "features/snapshots/checkpoint_handlers.h"
#include "features/snapshots/diff_handlers.h"
#include "features/snapshots/fork_handlers.h"
#include "features/ssh/ssh_handlers.h"
#include "features/templates/templates.h"
#include "features/usage/admission.h"
#include "features/usage/stored_items.h"
#include "features/usage/usage_handlers.h"
#include "features/volumes/volume_handlers.h"
#include "features/web/web_handlers.h"
#include "features/webhooks/webhook_handlers.h"
#include "hosts/operator/client.h"
#include "net/authority.h"
#include "sandboxes/sweeper.h"
#include "server/backup_service.h"
#include "server/http_router.h"
#include "server/reload.h"

namespace paddock {
namespace {

// What is worth writing out at a termination signal. Null until the gateway serves.
struct Unsaved {
  Meter* meter = nullptr;
  Timeline* timeline = nullptr;
  Webhooks* webhooks = nullptr;
};

// Every step is safe against a crash, so there is no other way to stop.
Task<> stop_on_signal(std::shared_ptr<Unsaved> unsaved) {
  co_await termination_signal();
  if (unsaved->meter != nullptr) {
    std::ignore = co_await unsaved->meter->save();
    co_await unsaved->webhooks->settle();
    co_await unsaved->timeline->settle();  // And so the audit, which is in the same batch.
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

// That of the operator which the gateway has started itself.
Task<Result<HostCapabilities>> own_host_capabilities(Host& host) {
  auto capabilities = co_await host.capabilities();
  if (!capabilities) co_return Error{Code::unavailable, "the local host could not start", {}};
  if (!capabilities->limits_disk)
    log("disks are plain folders, without limits: {}", capabilities->limits_disk.why_not);
  if (!capabilities->keeps_memory)
    log("forks and sleep keep only files: {}", capabilities->keeps_memory.why_not);
  capabilities->is_trusted = capabilities->stores_images = capabilities->has_warm_pool = true;
  capabilities->is_metered = capabilities->is_backed_up = true;
  co_return capabilities;
}

}  // namespace

Task<Error> run_gateway(GatewayStart start) {
  const auto unsaved = std::make_shared<Unsaved>();
  spawn(stop_on_signal(unsaved));
  const Settings& settings = start.settings;
  const std::string public_url = settings.public_url ? settings.public_url->text() : start.url;

  // What every feature stands on.
  const auto opened = Store::open(start.folder + "/paddock.db");
  if (!opened) co_return opened.error();
  Store& store = **opened;
  Batch batch(store);
  Accounts accounts(store);
  CO_RETURN_IF_ERROR(co_await accounts.load(start.first_key));
  OperatorClient host(std::move(start.link));
  const auto capabilities = co_await own_host_capabilities(host);
  if (!capabilities) co_return capabilities.error();
  Vault vault(store, start.vault_key);
  CO_RETURN_IF_ERROR(co_await vault.load());
  Keyring keyring(store, start.vault_key);
  CO_RETURN_IF_ERROR(co_await keyring.load());
  const auto loaded_signer = co_await Signer::load(keyring);
  if (!loaded_signer) co_return loaded_signer.error();
  const Signer& signer = *loaded_signer;
  Audit audit(store, batch);
  Activity activity;
  CallMetrics call_metrics;
  Dispatcher dispatcher(accounts, audit, activity, call_metrics);
  Sandboxes sandboxes(store, host, *capabilities, settings.profiles, settings.pool_size);
  sandboxes.guests.dialler.proxy = settings.upstream_proxy;
  sandboxes.workspace_defaults = settings.workspaces;
  WebClient trusted(sandboxes.guests.dialler, start.outward, unrestricted_egress());

  // The features.
  IdempotencyKeys idempotency_keys(sandboxes.registry);
  Workers patch_workers(1);
  Pushes pushes(sandboxes, start.folder + "/pushes", settings.host.disk_reserve);
  Builders builders(sandboxes);
  Templates templates(sandboxes);
  History history(store, batch, settings.history_retention);
  Payloads payloads(store);
  Skills skills(store, history, payloads);
  Shares shares(sandboxes, accounts, signer, share_addresses(settings));
  Artifacts artifacts(store, sandboxes.registry, start.folder + "/artifacts",
                      settings.host.disk_reserve);
  Links links(sandboxes, accounts, artifacts, signer);
  Identity identity(keyring, public_url);
  ProxyAuthority authority(keyring);
  Leases leases(sandboxes.profiles, sandboxes.registry, vault, keyring, authority, audit,
                settings.resolvers);
  SecretProxy proxy(authority, leases, sandboxes.registry, start.outward);
  SecretHooks secret_hooks(sandboxes, vault, leases);
  Collection<Environment> environments(store, "environment");
  WebSearch search(store, leases, trusted, settings.search);
  WebClient pages(sandboxes.guests.dialler, start.outward, settings.fetch.egress);
  WebFetch fetch(pages, settings.fetch);
  WebClient upstreams(sandboxes.guests.dialler, start.outward, settings.connections_egress);
  Broker broker(store, sandboxes, vault, leases, upstreams);
  Meter meter(store, sandboxes, static_cast<double>(settings.rate_millionths) / 1e6);
  Admission admission(accounts, sandboxes.registry, sandboxes.hosts);
  DeletionAdvice deletion_advice(sandboxes);
  Invitations invitations(accounts);
  SignIn sign_in(public_url, accounts, invitations, audit, signer, leases, trusted, settings.oidc);
  OAuthClients oauth_clients(store, accounts, pages);
  Grants grants(accounts, audit, signer, sign_in);
  OAuthServer oauth(settings.public_url, accounts, oauth_clients, grants);
  StopHooks stop_hooks(sandboxes, leases);
  Timeline timeline(store, batch, keyring, sandboxes.registry, leases, activity,
                    {settings.history_retention, settings.activity_bytes});
  Sampler sampler(store, batch, sandboxes, settings.history_retention);
  WebClient receivers(sandboxes.guests.dialler, start.outward, settings.webhooks_egress);
  Webhooks webhooks(store, keyring, receivers);
  fetch.on_waiting = [&](const Confirmation& waiting) {
    webhooks.publish(
        waiting.workspace, "fetch.waiting",
        {{"confirmation", encode(waiting)}, {"console_url", public_url + "/#/fetches"}});
  };
  MetadataService metadata_service(dispatcher, accounts, sandboxes.registry);
  e2b::Server e2b({dispatcher, accounts, signer, sandboxes, shares}, start.folder,
                  settings.host.disk_reserve);

  // Hooks are asked in this order.
  sandboxes.registry.add_hooks(meter);
  sandboxes.registry.add_hooks(admission);
  sandboxes.registry.add_hooks(secret_hooks);
  sandboxes.registry.add_hooks(broker);
  sandboxes.registry.add_hooks(shares);
  sandboxes.registry.add_hooks(artifacts);
  sandboxes.registry.add_hooks(builders);
  sandboxes.registry.add_hooks(templates);
  sandboxes.registry.add_hooks(stop_hooks);
  sandboxes.registry.add_hooks(timeline);
  sandboxes.registry.add_hooks(webhooks);
  sandboxes.guests.add_services(metadata_service);
  sandboxes.guests.add_services(proxy);
  sandboxes.guests.add_services(shares);
  sandboxes.guests.add_services(e2b);
  dispatcher.add_hooks(timeline);
  dispatcher.add_hooks(secret_hooks);
  dispatcher.add_hooks(search);
  dispatcher.add_hooks(deletion_advice);

  register_sandbox_handlers(dispatcher, sandboxes, vault, environments, meter, idempotency_keys);
  register_exec_handlers(dispatcher, sandboxes, history, leases);
  register_job_handlers(dispatcher, sandboxes);
  register_python_handlers(dispatcher, sandboxes, history);
  register_context_handlers(dispatcher, sandboxes, history);
  register_browser_handlers(dispatcher, sandboxes, history, payloads);
  register_desktop_handlers(dispatcher, sandboxes, shares);
  register_file_reading_handlers(dispatcher, sandboxes);
  register_file_handlers(dispatcher, sandboxes);
  register_file_search_handlers(dispatcher, sandboxes);
  register_file_detail_handlers(dispatcher, sandboxes);
  register_transfer_url_handlers(dispatcher, sandboxes, public_url, signer, accounts);
  register_transfer_handlers(dispatcher, sandboxes);
  register_checkout_handlers(dispatcher, sandboxes, pushes);
  register_patch_handlers(dispatcher, sandboxes, patch_workers);
  register_fork_handlers(dispatcher, sandboxes, idempotency_keys);
  register_hibernation_handlers(dispatcher, sandboxes);
  register_checkpoint_handlers(dispatcher, sandboxes);
  register_diff_handlers(dispatcher, sandboxes, patch_workers);
  register_share_handlers(dispatcher, sandboxes, shares);
  register_link_handlers(dispatcher, sandboxes, public_url, artifacts, links);
  register_ssh_handlers(dispatcher, sandboxes, keyring);
  register_identity_handlers(dispatcher, sandboxes, identity);
  register_inspection_handlers(dispatcher, sandboxes);
  register_secret_handlers(dispatcher, sandboxes, vault, leases);
  register_web_handlers(dispatcher, search, fetch);
  register_connection_tool_handlers(dispatcher, sandboxes, broker);
  register_connection_handlers(dispatcher, accounts, broker);
  register_workspace_handlers(dispatcher, sandboxes, vault, accounts, broker, webhooks);
  register_people_handlers(dispatcher, public_url, vault, accounts, broker, invitations);
  register_environment_handlers(dispatcher, vault, environments);
  register_usage_handlers(dispatcher, sandboxes, meter);
  register_audit_handlers(dispatcher, audit);
  register_history_handlers(dispatcher, sandboxes, history);
  register_skill_handlers(dispatcher, skills, payloads);
  register_image_handlers(dispatcher, sandboxes, builders);
  register_volume_handlers(dispatcher, sandboxes.volumes, sandboxes.hosts);
  register_host_handlers(dispatcher, sandboxes, public_url, accounts);
  register_activity_handlers(dispatcher, sandboxes, leases, accounts, activity, timeline);
  register_timeline_handlers(dispatcher, sandboxes.registry, timeline, sampler);
  register_webhook_handlers(dispatcher, webhooks);
  register_oauth_handlers(dispatcher, grants);
  CO_RETURN_IF_ERROR(dispatcher.check_complete());

  CO_RETURN_IF_ERROR(co_await artifacts.load());
  CO_RETURN_IF_ERROR(identity.load());
  CO_RETURN_IF_ERROR(co_await audit.load());
  CO_RETURN_IF_ERROR(co_await timeline.load());
  CO_RETURN_IF_ERROR(co_await webhooks.load());
  CO_RETURN_IF_ERROR(co_await oauth_clients.load());
  CO_RETURN_IF_ERROR(co_await search.load());
  CO_RETURN_IF_ERROR(co_await sandboxes.hosts.load());
  CO_RETURN_IF_ERROR(co_await sandboxes.images.load());
  CO_RETURN_IF_ERROR(co_await sandboxes.volumes.load());
  CO_RETURN_IF_ERROR(co_await environments.load());
  CO_RETURN_IF_ERROR(co_await broker.configs.load());
  CO_RETURN_IF_ERROR(co_await sandboxes.lifecycle.recover());
  CO_RETURN_IF_ERROR(co_await meter.load());
  shares.load();

  GatewayMetrics metrics(sandboxes, call_metrics);
  spawn(sweep_sandboxes(sandboxes, accounts));
  spawn(sandboxes.memory.watch());
  spawn(sandboxes.collector.tidy());
  spawn(serve_backups(std::move(start.backup_listener), {store, sandboxes, artifacts, audit},
                      start.folder));
  spawn(meter.run());
  spawn(broker.sweep());
  spawn(artifacts.sweep());
  spawn(history.sweep());
  spawn(reload_on_hang_up(std::move(start.settings_lender), sandboxes, metrics, start.tls));
  spawn(timeline.sweep());
  spawn(sampler.run());
  *unsaved = {&meter, &timeline, &webhooks};

  std::vector<std::string> names{settings.listen.host};
  if (settings.public_url) names.push_back(settings.public_url->authority.host);

  e2b.start();
  // E2B's programs put https:// before the name of every port.
  const TlsContext own_tls = Authority::optional_server_for_localhost();
  HttpRouter router({dispatcher, accounts, signer, sandboxes, shares, links, identity, sign_in,
                     oauth, metrics, e2b},
                    std::move(names), settings.trusted_proxies);
  for (Fd& listener : start.listeners) {
    spawn(http::serve(std::move(listener), std::bind_front(&HttpRouter::handle, &router),
                      [&] { return start.tls.value_or(own_tls); }));
  }
  start.on_ready();

  // Without root we cannot start another operator, so whatever started us must start us again.
  co_await host.ended();
  log("the operator has ended; stopping");
  exit_now(1);
}

}  // namespace paddock
