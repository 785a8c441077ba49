#include "frontends/e2b/sandbox_views.h"

#include "frontends/e2b/network.h"
#include "frontends/e2b/settings.h"
#include "frontends/e2b/tokens.h"

namespace paddock::e2b {
namespace {

// The SDKs choose their features by this.
constexpr auto envd_version = "0.6.4";
constexpr auto never_ends = "9999-12-31T00:00:00.000Z";

json::object basic_view(const Session& session, const SandboxRecord& record) {
  const std::string template_id = template_id_of(record);
  return {{"sandboxID", id_for(session, record)},
          {"templateID", template_id},
          {"alias", template_id},
          {"clientID", record.host},
          {"envdVersion", envd_version},
          {"domain", session.services.shares.addresses().base.authority.text()}};
}

std::string end_of(const SandboxRecord& record) {
  if (record.expires_unix_ms) return format_exact_time(*record.expires_unix_ms);
  return record.status == Status::stopped ? format_exact_time(record.used_unix_ms) : never_ends;
}

}  // namespace

std::int64_t cpu_count(const Limits& limits) { return (limits.cpu_millis + 999) / 1000; }

Task<Result<json::object>> handle_view(const Session& session, SandboxPtr sandbox) {
  const auto token = co_await issue_access_token(session, sandbox);
  if (!token) co_return token.error();
  const SandboxRecord& record = sandbox->record();
  json::object view = basic_view(session, record);
  view["envdAccessToken"] = *token;
  if (const auto settings = settings_of(record); settings && settings->public_traffic == false)
    view["trafficAccessToken"] = traffic_token(session.services.signer, record);
  co_return view;
}

json::object list_view(const Session& session, const SandboxRecord& record) {
  json::array mounts;
  for (const Mount& mount : record.mounts) {
    if (!mount.is_folder()) mounts.push_back({{"name", mount.source}, {"path", mount.target}});
  }
  json::object view = basic_view(session, record);
  view.insert({{"startedAt", format_exact_time(record.created_unix_ms)},
               {"endAt", end_of(record)},
               {"cpuCount", cpu_count(record.limits)},
               {"memoryMB", record.limits.memory_bytes / mib},
               {"diskSizeMB", record.limits.disk_bytes / mib},
               {"state", record.status == Status::stopped ? "paused" : "running"},
               {"metadata", encode(record.labels)},
               {"volumeMounts", std::move(mounts)}});
  return view;
}

json::object detail_view(const Session& session, const SandboxRecord& record) {
  const SandboxSettings settings = settings_of(record).value_or(SandboxSettings{});
  Egress egress{record.own.restriction.value_or(Restriction{})};
  // A header's value may be a credential.
  if (session.caller.scope >= Scope::sandboxes) egress.header_rules = record.own.header_rules;
  json::object network = network_of(egress);
  if (settings.public_traffic) network["allowPublicTraffic"] = *settings.public_traffic;
  if (!settings.host_header.empty()) network["maskRequestHost"] = settings.host_header;
  if (!settings.https_ports.empty()) network["httpsPorts"] = encode(settings.https_ports);

  json::object view = list_view(session, record);
  if (!network.empty()) view["network"] = std::move(network);
  if (settings.internet || denies_internet(egress.restriction))
    view["allowInternetAccess"] = !denies_internet(egress.restriction);
  const bool is_killed = record.own.on_expiry.value_or(OnExpiry::remove) == OnExpiry::remove;
  view["lifecycle"] = {{"onTimeout", is_killed ? "kill" : "pause"},
                       {"autoResume", settings.auto_resume}};
  return view;
}

}  // namespace paddock::e2b
