#pragma once

#include "base/fields.h"

namespace paddock {

namespace feature {
inline constexpr auto desktop = "desktop";
inline constexpr auto custom_connections = "custom-connections";
inline constexpr auto own_hosts = "own-hosts";
}  // namespace feature

inline constexpr auto over_disk_limit_remedy =
    "Delete sandboxes, checkpoints, images or artifacts, or ask for a smaller disk.";

// What sandboxes, images and artifacts take up.
struct Holdings {
  std::int64_t running = 0;
  std::int64_t total = 0;
  std::int64_t disk_bytes = 0;
};

// The limits of a workspace or a person. One that is absent does not apply. Pure.
struct Quota {
  std::optional<std::int64_t> running;
  std::optional<std::int64_t> total;
  std::optional<std::int64_t> disk_bytes;
  std::optional<std::int64_t> keep_seconds;
  std::optional<Strings> features;

  static void describe(Fields<Quota>& fields);
  [[nodiscard]] Result<> check() const;
  // With those of `fallback` where it has none of its own.
  [[nodiscard]] Quota over(const Quota& fallback) const;
  // `holder` is for the message, such as "the workspace acme".
  [[nodiscard]] Result<> admit(const Holdings& held, const Holdings& more,
                               std::string_view holder) const;
  [[nodiscard]] Result<> expect(std::string_view feature, std::string_view holder) const;
};

}  // namespace paddock
