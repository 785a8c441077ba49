#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "accounts/caller.h"
#include "store/store.h"

namespace paddock {

inline constexpr auto key_prefix = "pdk_";

std::string new_key();

// API keys. Only their digests are kept.
class Keys {
 public:
  explicit Keys(Store& store) : store_(store) {}

  // `first_key` becomes the administrator's key, in place of an earlier one.
  Task<Result<>> load(std::string first_key);

  // From an Authorization header, or without one from the user at the other end of the gateway's
  // Unix socket. That socket's permissions admit only root and the group `paddock`.
  [[nodiscard]] Result<Caller> identify(std::optional<std::string_view> authorization,
                                        std::optional<uid_t> local_user) const;

 private:
  Store& store_;
  std::map<std::string, Caller> by_digest_;
};

}  // namespace paddock
