#pragma once

#include "accounts/keyring.h"
#include "base/json.h"

namespace paddock {

// Tokens that only this gateway can make, and that end by themselves. Anyone can read one.
class Signer {
 public:
  explicit Signer(std::string key) : key_(std::move(key)) {}

  // With the keyring's key, which is made at the first start.
  static Task<Result<Signer>> load(Keyring& keyring);

  // A token serves only the `purpose` that it was made for.
  [[nodiscard]] std::string sign(std::string_view purpose, json::object claims,
                                 std::int64_t expires_unix_ms) const;
  [[nodiscard]] Result<json::value> verify(std::string_view purpose, std::string_view token,
                                           std::int64_t now_unix_ms) const;

 private:
  [[nodiscard]] std::string signature(std::string_view purpose, std::string_view payload) const;

  std::string key_;
};

}  // namespace paddock
