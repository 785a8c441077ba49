#pragma once

#include "accounts/keyring.h"
#include "crypto/key_pair.h"
#include "sandboxes/profile.h"
#include "sandboxes/record.h"

namespace paddock {

// The gateway as an OpenID Connect issuer of ID tokens for its sandboxes.
class Identity {
 public:
  using WallClock = std::function<std::int64_t()>;

  Identity(Keyring& keyring, std::string issuer, WallClock now_unix_ms = &unix_ms)
      : keyring_(keyring), issuer_(std::move(issuer)), now_unix_ms_(std::move(now_unix_ms)) {}

  Result<> load();

  struct Token {
    std::string text;
    std::int64_t expires_unix_ms = 0;
  };

  Task<Result<Token>> mint(SandboxRecord record, std::string audience, std::int64_t seconds);
  // A new key signs from now on. Gives its id.
  Task<Result<std::string>> rotate();

  [[nodiscard]] const std::string& issuer() const { return issuer_; }
  [[nodiscard]] json::object discovery() const;
  // Every key that a live token may have been signed with.
  Task<Result<json::object>> key_set();

 private:
  struct Key {
    std::int64_t created_unix_ms = 0;
    KeyPair pair;

    [[nodiscard]] std::string id() const { return std::to_string(created_unix_ms); }
  };

  Task<Result<Key>> current(bool renew);
  [[nodiscard]] bool is_spent(std::size_t index) const;

  Keyring& keyring_;
  std::string issuer_;
  WallClock now_unix_ms_;
  std::vector<Key> keys_;  // Oldest first.
  Semaphore renewing_;
  Workers worker_{1};
};

}  // namespace paddock
