#include "sandboxes/admission.h"

#include "images/recipes.h"

namespace paddock {
namespace {

// In a workspace, of one person or of all.
Holdings holdings_of(const Registry& registry, const std::string& workspace,
                     const std::string* person) {
  Holdings held;
  for (const auto& sandbox : registry.all()) {
    const SandboxRecord& record = sandbox->record;
    if (record.workspace != workspace || (person != nullptr && record.owner != *person)) continue;
    if (record.status == Status::starting || record.status == Status::running || sandbox->waking)
      ++held.running;
    ++held.total;
    held.disk_bytes += record.limits.disk_bytes;
  }
  return held;
}

}  // namespace

Result<> admit(const Accounts& accounts, const Registry& registry,
               std::span<const SandboxRecord> records, bool are_new) {
  const SandboxRecord& first = records.front();
  const std::int64_t added = are_new ? std::ssize(records) : 0;
  const Holdings more{std::ssize(records), added, added * first.limits.disk_bytes};
  if (are_new &&
      (first.image_name == "desktop" || first.image.environment.contains(desktop_variable))) {
    if (auto has = accounts.expect_feature({first.workspace, first.owner}, feature::desktop); !has)
      return has;
  }
  if (auto has = are_new && !first.host_key().empty()
                     ? accounts.expect_feature({first.workspace, first.owner}, feature::own_hosts)
                     : Result<>();
      !has)
    return has;
  const std::string* person = nullptr;
  for (const auto& [quota, holder] : accounts.quotas(first.workspace, first.owner)) {
    const std::string* whose = std::exchange(person, &first.owner);
    if (!quota.running && !quota.total && !quota.disk_bytes) continue;
    if (auto fits = quota.admit(holdings_of(registry, first.workspace, whose), more, holder); !fits)
      return fits;
  }
  return {};
}

bool is_abandoned(const Accounts& accounts, const Sandbox& sandbox) {
  const SandboxRecord& record = sandbox.record;
  if (record.status == Status::running || record.status == Status::starting ||
      sandbox.visitors > 0 || is_held(record))
    return false;
  return std::ranges::any_of(accounts.quotas(record.workspace, record.owner),
                             [&](const auto& entry) {
                               return (unix_ms() - sandbox.used_unix_ms) / 1000 >=
                                      entry.first.keep_seconds.value_or(INT64_MAX);
                             });
}

}  // namespace paddock
