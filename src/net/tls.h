#pragma once

#include "base/stream.h"

struct ssl_ctx_st;

namespace paddock {

// TLS 1.2 and later, over any stream.
class TlsContext {
 public:
  struct PemFile {
    std::string name;  // For messages.
    std::string text;
  };

  // From the certificate with its chain, and its key.
  static Result<TlsContext> for_server(const PemFile& certificate, const PemFile& key);
  // Trusts the system's authorities, or those in $SSL_CERT_FILE, or only those in `authorities`.
  static TlsContext for_client(const std::string& authorities = {});

  // For a server that is reached by a way which proves who it is.
  static TlsContext for_client_that_trusts_anyone();

  // A listener that has it serves plain HTTP to everyone too.
  [[nodiscard]] bool is_optional() const { return is_optional_; }

  // Gives one of the protocols that a client offers by ALPN, or an empty text. The handshake waits.
  using ChooseProtocol = std::function<Task<std::string>(std::vector<std::string>)>;

  Task<Result<std::shared_ptr<Stream>>> accept(std::shared_ptr<Stream> plain,
                                               ChooseProtocol choose = {}) const;
  // The server's certificate must be for `host`, a name or an address.
  Task<Result<std::shared_ptr<Stream>>> connect(std::shared_ptr<Stream> plain, std::string host,
                                                std::vector<std::string> protocols = {}) const;

 private:
  friend class Authority;
  explicit TlsContext(bool server);

  std::shared_ptr<ssl_ctx_st> context_;
  bool is_optional_ = false;
};

// The name that the client of an accepted stream asked for, in lowercase. Empty if it gave none.
std::string server_name_of(const Stream& stream);

// The protocol that the two ends have agreed on by ALPN. Empty if there is none.
std::string protocol_of(const Stream& stream);

}  // namespace paddock
