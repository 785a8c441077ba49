#include "features/usage/admission.h"

#include "builtin_images/recipes.h"

namespace paddock {
Holdings Admission::holdings_of(const std::string& workspace, const std::string* person) const {
  Holdings held;
  for (const auto& sandbox : registry_.all()) {
    const SandboxRecord& record = sandbox->record();
    if (record.workspace != workspace || (person != nullptr && record.owner != *person)) continue;
    if (record.becomes_template) continue;
    if (record.status == Status::starting || record.status == Status::running || sandbox->waking)
      ++held.running;
    // Between builds, only its cache counts.
    if (record.builds_images && record.status == Status::stopped) continue;
    ++held.total;
    held.disk_bytes += counted_disk_bytes(record);
  }
  held.running += std::ranges::count_if(registry_.helpers, [&](const Caller& owner) {
    return owner.workspace == workspace && (person == nullptr || owner.person == *person);
  });
  for (const auto& item : registry_.stored_in(workspace)) {
    if (person == nullptr || item.person == *person) held.disk_bytes += item.bytes;
  }
  return held;
}

Result<> Admission::admit(std::span<const SandboxRecord> records, Arrival arrival) const {
  const bool are_new = arrival == Arrival::created;
  const SandboxRecord& first = records.front();
  if (first.becomes_template) return {};
  const Caller owner{first.workspace, first.owner};
  if (are_new &&
      (first.image_name == "desktop" || first.image.environment.contains(desktop_variable))) {
    RETURN_IF_ERROR(accounts_.expect_feature(owner, feature::desktop));
  }
  if (are_new && !hosts_.capabilities_of(first).is_trusted) {
    RETURN_IF_ERROR(accounts_.expect_feature(owner, feature::own_hosts));
  }
  const std::int64_t added = are_new ? std::ssize(records) : 0;
  return admit_more(owner, {std::ssize(records), added, added * first.limits.disk_bytes});
}

Result<> Admission::admit_more(const Caller& owner, const Holdings& more) const {
  const std::string* person = nullptr;
  for (const auto& [quota, holder] : accounts_.quotas(owner.workspace, owner.person)) {
    const std::string* whose = std::exchange(person, &owner.person);
    if (!quota.running && !quota.total && !quota.disk_bytes) continue;
    RETURN_IF_ERROR(quota.admit(holdings_of(owner.workspace, whose), more, holder));
  }
  return {};
}

}  // namespace paddock
