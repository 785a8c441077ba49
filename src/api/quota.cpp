#include "api/quota.h"

#include <fmt/format.h>

#include "base/units.h"

namespace paddock {

void Quota::describe(Fields<Quota>& fields) {
  fields.optional("running", &Quota::running, "Sandboxes that run at once.").range(0, 1'000'000);
  fields.optional("total", &Quota::total, "Sandboxes in all.").range(0, 1'000'000);
  fields
      .optional("disk_bytes", &Quota::disk_bytes,
                "For their disks, saved memory and checkpoints, and for images and artifacts.")
      .range(0, gib * gib);
  fields.optional("keep_seconds", &Quota::keep_seconds, "An unused one is then deleted.")
      .range(1, 3660 * 86'400);
  fields.optional("features", &Quota::features, "Of desktop, custom-connections and own-hosts.")
      .max_bytes(200);
}

Result<> Quota::check() const {
  const Names known{feature::desktop, feature::custom_connections, feature::own_hosts};
  for (const auto& name : features.value_or(Strings())) {
    if (std::ranges::count(known, name) == 0)
      return Error{Code::invalid_argument, "there is no feature " + quote(name),
                   suggest(name, known)};
  }
  return {};
}

Quota Quota::over(const Quota& fallback) const {
  const auto pick = [&](auto member) { return this->*member ? this->*member : fallback.*member; };
  return {pick(&Quota::running), pick(&Quota::total), pick(&Quota::disk_bytes),
          pick(&Quota::keep_seconds), pick(&Quota::features)};
}

Result<> Quota::admit(const Holdings& held, const Holdings& more, std::string_view holder) const {
  const auto over_it = [&](const std::optional<std::int64_t>& limit,
                           std::int64_t Holdings::* member) {
    return more.*member > 0 && held.*member + more.*member > limit.value_or(INT64_MAX);
  };
  const auto refuse = [&](const std::string& limit, std::string remedy) {
    return Error{Code::exhausted,
                 fmt::format("this would pass the limit of {} for {}", limit, holder),
                 std::move(remedy)};
  };
  if (over_it(total, &Holdings::total))
    return refuse(fmt::format("{} sandboxes in total", total.value_or(0)), "Delete one.");
  if (over_it(running, &Holdings::running))
    return refuse(fmt::format("{} running sandboxes", running.value_or(0)), "Stop or delete one.");
  if (over_it(disk_bytes, &Holdings::disk_bytes)) {
    return refuse(
        format_size(disk_bytes.value_or(0)) + " of disk",
        fmt::format("{} is taken. {}", rough_size(held.disk_bytes), over_disk_limit_remedy));
  }
  return {};
}

Result<> Quota::expect(std::string_view feature, std::string_view holder) const {
  if (!features || std::ranges::count(*features, feature) > 0) return {};
  return Error{Code::denied,
               fmt::format("the limits of {} leave out the feature {}", holder, feature),
               "Ask an administrator."};
}

}  // namespace paddock
