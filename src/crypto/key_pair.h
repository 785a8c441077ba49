#pragma once

#include <memory>
#include <string>

#include "base/json.h"

struct evp_pkey_st;

namespace paddock {

class KeyPair {
 public:
  // P-256, for ssh.
  static KeyPair make_elliptic();
  // RSA with 2,048 bits, which every verifier of ID tokens takes. Takes a tenth of a second.
  static KeyPair make_rsa();
  static Result<KeyPair> from_pem(std::string_view text);

  // The private key.
  [[nodiscard]] std::string pem() const;
  // The public half of an elliptic key, as in authorized_keys.
  [[nodiscard]] std::string ssh_public_key() const;
  // The public half of an RSA key.
  [[nodiscard]] json::object jwk() const;
  // With SHA-256.
  [[nodiscard]] std::string sign(std::string_view bytes) const;

 private:
  explicit KeyPair(evp_pkey_st* key);
  [[nodiscard]] std::string number(const char* name) const;

  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace paddock
