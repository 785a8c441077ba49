#pragma once

#include "net/tls.h"

struct evp_pkey_st;
struct x509_st;

namespace paddock {

// A certificate authority of our own.
class Authority {
 public:
  // A new one: its key and its certificate.
  static std::string make_pem();
  static Result<Authority> from_pem(std::string_view text);
  // With a certificate that signs itself, for the names below localhost. It refuses any other.
  static TlsContext optional_server_for_localhost();

  [[nodiscard]] std::string certificate() const;
  // With a new certificate for that name or address.
  [[nodiscard]] TlsContext server_for(const std::string& host) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::shared_ptr<evp_pkey_st> server_key_;
};

}  // namespace paddock
