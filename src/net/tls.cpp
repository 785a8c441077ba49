#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/loop.h"
#include "base/text.h"
#include "net/address.h"

namespace paddock {
namespace {

std::string last_reason() {
  const char* reason = ::ERR_reason_error_string(::ERR_get_error());
  ::ERR_clear_error();
  return reason != nullptr ? reason : "it cannot be read";
}

// OpenSSL works on two buffers, and this moves their bytes.
class TlsStream final : public Stream, public std::enable_shared_from_this<TlsStream> {
 public:
  TlsStream(SSL_CTX* context, std::shared_ptr<Stream> plain)
      : plain_(std::move(plain)), ssl_(::SSL_new(context), &::SSL_free) {
    ::SSL_set_bio(ssl(), ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
    SSL_set_app_data(ssl(), this);
  }

  [[nodiscard]] SSL* ssl() const { return ssl_.get(); }

  static int on_client_hello(SSL* ssl, int* /*alert*/, void* /*data*/) {
    auto& self = *static_cast<TlsStream*>(SSL_get_app_data(ssl));
    const unsigned char* extension = nullptr;
    std::size_t size = 0;
    if (!self.choose ||
        ::SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_application_layer_protocol_negotiation,
                                    &extension, &size) != 1)
      return SSL_CLIENT_HELLO_SUCCESS;
    // After the length of the list, each name follows its own.
    const std::string_view list(reinterpret_cast<const char*>(extension), size);
    for (std::size_t at = 2; at < size; at += 1 + extension[at])
      self.offered_.emplace_back(list.substr(at + 1, extension[at]));
    return SSL_CLIENT_HELLO_RETRY;
  }

  static int select_protocol(SSL* ssl, const unsigned char** name, unsigned char* size,
                             const unsigned char* /*offered*/, unsigned /*offered_size*/,
                             void* /*data*/) {
    const std::string& chosen = static_cast<TlsStream*>(SSL_get_app_data(ssl))->chosen_;
    *name = reinterpret_cast<const unsigned char*>(chosen.data());
    *size = static_cast<unsigned char>(chosen.size());
    return chosen.empty() ? SSL_TLSEXT_ERR_NOACK : SSL_TLSEXT_ERR_OK;
  }

  TlsContext::ChooseProtocol choose;  // Empty once it has been asked.

  Task<Result<>> shake_hands() {
    while (true) {
      ::ERR_clear_error();
      const int status = ::SSL_get_error(ssl(), ::SSL_do_handshake(ssl()));
      if (status == SSL_ERROR_WANT_CLIENT_HELLO_CB) {
        const auto ask = std::exchange(choose, {});
        chosen_ = co_await ask(std::move(offered_));
        continue;
      }
      const auto outcome =
          status == SSL_ERROR_NONE || status == SSL_ERROR_WANT_READ ? Result<>() : failure();
      const auto flushed = co_await flush();
      if (!outcome || !flushed || status == SSL_ERROR_NONE) co_return outcome ? flushed : outcome;
      const auto count = co_await take_in();
      if (!count) co_return count.error();
      if (*count == 0)
        co_return Error{Code::unavailable, "the connection closed in the TLS handshake",
                        "Check that the server speaks HTTPS."};
    }
  }

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    while (true) {
      const std::size_t had = into.size();
      const int status = decrypt(into, limit);
      if (into.size() > had || status == SSL_ERROR_ZERO_RETURN) co_return into.size() - had;
      if (status != SSL_ERROR_WANT_READ) co_return failure();
      // A peer could provoke replies that it never reads.
      if (::BIO_ctrl_pending(::SSL_get_wbio(ssl())) > 4 * chunk_bytes) co_return failure();
      // Many peers close without a word. Our protocols notice a cut by themselves.
      if (auto count = co_await take_in(); !count || *count == 0) co_return count;
    }
  }

  Task<Result<>> write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto part = bytes.substr(0, chunk_bytes);
      bytes.remove_prefix(part.size());
      ::ERR_clear_error();
      if (::SSL_write(ssl(), part.data(), static_cast<int>(part.size())) <= 0) co_return failure();
      CO_RETURN_IF_ERROR(co_await flush());
    }
    co_return Result<>();
  }

  void finish() override { spawn(say_goodbye(shared_from_this())); }
  void abort() override { plain_->abort(); }

 private:
  static Task<> say_goodbye(std::shared_ptr<TlsStream> self) {
    ::SSL_shutdown(self->ssl());
    if (co_await self->flush()) self->plain_->finish();
  }

  int decrypt(std::string& into, std::size_t limit) const {
    std::array<char, 16'384> record;  // NOLINT(*-member-init): only what is read gets touched.
    ::ERR_clear_error();
    while (limit > 0) {
      const int count =
          ::SSL_read(ssl(), record.data(), static_cast<int>(std::min(limit, record.size())));
      if (count <= 0) return ::SSL_get_error(ssl(), count);
      into.append(record.data(), count);
      limit -= count;
    }
    return SSL_ERROR_NONE;
  }

  Task<Result<std::size_t>> take_in() {
    std::string bytes;
    const auto count = co_await plain_->read(bytes, chunk_bytes);
    ::BIO_write(::SSL_get_rbio(ssl()), bytes.data(), static_cast<int>(bytes.size()));
    co_return count;
  }

  Task<Result<>> flush() {
    const auto permit = co_await writing_.acquire();
    std::string bytes(::BIO_ctrl_pending(::SSL_get_wbio(ssl())), '\0');
    ::BIO_read(::SSL_get_wbio(ssl()), bytes.data(), static_cast<int>(bytes.size()));
    co_return co_await plain_->write(bytes);
  }

  [[nodiscard]] Error failure() const {
    const long verdict = ::SSL_get_verify_result(ssl());
    if (verdict == X509_V_OK)
      return {Code::unavailable, "TLS failed: " + last_reason(),
              "Check that both sides speak HTTPS."};
    return {Code::denied,
            std::string("the server's certificate is not trusted: ") +
                ::X509_verify_cert_error_string(verdict),
            "For a private authority, name its certificate in SSL_CERT_FILE."};
  }

  std::shared_ptr<Stream> plain_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  Semaphore writing_;
  std::vector<std::string> offered_;
  std::string chosen_;
};

using Text = std::unique_ptr<BIO, int (*)(BIO*)>;

Text open_text(const std::string& text) {
  return {::BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &::BIO_free};
}

int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; }

bool use_chain(SSL_CTX* context, const std::string& pem) {
  const Text text = open_text(pem);
  for (bool first = true;; first = false) {
    const std::unique_ptr<X509, void (*)(X509*)> certificate(
        ::PEM_read_bio_X509(text.get(), nullptr, &no_passphrase, nullptr), &::X509_free);
    // A file that is cut short fails for another reason than one that is at its end.
    if (!certificate)
      return !first && ERR_GET_REASON(::ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    if ((first ? ::SSL_CTX_use_certificate(context, certificate.get())
               : SSL_CTX_add1_chain_cert(context, certificate.get())) != 1)
      return false;
  }
}

bool use_key(SSL_CTX* context, const std::string& pem) {
  ::ERR_clear_error();
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      ::PEM_read_bio_PrivateKey(open_text(pem).get(), nullptr, &no_passphrase, nullptr),
      &::EVP_PKEY_free);
  return key && ::SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
         ::SSL_CTX_check_private_key(context) == 1;
}

Task<Result<std::shared_ptr<Stream>>> after_handshake(std::shared_ptr<TlsStream> stream) {
  CO_RETURN_IF_ERROR(co_await stream->shake_hands());
  co_return stream;
}

}  // namespace

std::string server_name_of(const Stream& stream) {
  const char* name =
      ::SSL_get_servername(dynamic_cast<const TlsStream&>(stream).ssl(), TLSEXT_NAMETYPE_host_name);
  return name == nullptr ? "" : lowercase(name);
}

std::string protocol_of(const Stream& stream) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  ::SSL_get0_alpn_selected(dynamic_cast<const TlsStream&>(stream).ssl(), &name, &size);
  return {name, name + size};
}

TlsContext::TlsContext(bool server)
    : context_(::SSL_CTX_new(server ? ::TLS_server_method() : ::TLS_client_method()),
               &::SSL_CTX_free) {
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS);
  ::SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
  ::SSL_CTX_set_client_hello_cb(context_.get(), &TlsStream::on_client_hello, nullptr);
  ::SSL_CTX_set_alpn_select_cb(context_.get(), &TlsStream::select_protocol, nullptr);
}

Result<TlsContext> TlsContext::for_server(const PemFile& certificate, const PemFile& key) {
  TlsContext tls(true);
  SSL_CTX* context = tls.context_.get();
  constexpr auto remedy =
      "gateway.tls takes PEM files: a certificate, and its key without a passphrase.";
  if (!use_chain(context, certificate.text)) {
    return Error{Code::invalid_argument,
                 "cannot use the certificate " + certificate.name + ": " + last_reason(), remedy};
  }
  if (!use_key(context, key.text)) {
    return Error{Code::invalid_argument, "cannot use the key " + key.name + ": " + last_reason(),
                 remedy};
  }
  return tls;
}

TlsContext TlsContext::for_client(const std::string& authorities) {
  TlsContext tls(false);
  if (authorities.empty()) {
    ::SSL_CTX_set_default_verify_paths(tls.context_.get());
  } else {
    ::SSL_CTX_load_verify_file(tls.context_.get(), authorities.c_str());
  }
  ::SSL_CTX_set_verify(tls.context_.get(), SSL_VERIFY_PEER, nullptr);
  return tls;
}

TlsContext TlsContext::for_client_that_trusts_anyone() { return TlsContext(false); }

Task<Result<std::shared_ptr<Stream>>> TlsContext::accept(std::shared_ptr<Stream> plain,
                                                         ChooseProtocol choose) const {
  auto stream = std::make_shared<TlsStream>(context_.get(), std::move(plain));
  stream->choose = std::move(choose);
  ::SSL_set_accept_state(stream->ssl());
  return after_handshake(std::move(stream));
}

Task<Result<std::shared_ptr<Stream>>> TlsContext::connect(
    std::shared_ptr<Stream> plain, std::string host, std::vector<std::string> protocols) const {
  auto stream = std::make_shared<TlsStream>(context_.get(), std::move(plain));
  SSL* ssl = stream->ssl();
  ::SSL_set_connect_state(ssl);
  std::string list;
  for (const auto& name : protocols) list += static_cast<char>(name.size()) + name;
  ::SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(list.data()),
                        static_cast<unsigned>(list.size()));
  const bool pinned = IpAddress::parse(host) ? ::X509_VERIFY_PARAM_set1_ip_asc(
                                                   ::SSL_get0_param(ssl), host.c_str()) == 1
                                             : ::SSL_set1_host(ssl, host.c_str()) == 1 &&
                                                   SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
  if (!pinned) co_return Error{Code::invalid_argument, "the host's name does not suit TLS", {}};
  co_return co_await after_handshake(std::move(stream));
}

}  // namespace paddock
