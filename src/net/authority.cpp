#include "net/authority.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <stdexcept>

#include "base/ids.h"
#include "net/address.h"

namespace paddock {
namespace {

using Buffer = std::unique_ptr<BIO, int (*)(BIO*)>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr long day_seconds = 86'400;

// These calls fail only when memory runs out, or OpenSSL is broken.
void expect(bool done) {
  if (!done) throw std::runtime_error("OpenSSL failed to make a certificate");
}

std::shared_ptr<EVP_PKEY> new_key() {
  return {::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), &::EVP_PKEY_free};
}

std::string text_of(const Buffer& buffer) {
  std::string text(::BIO_ctrl_pending(buffer.get()), '\0');
  ::BIO_read(buffer.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// Without an issuer it signs itself.
std::shared_ptr<X509> issue(const std::string& name, EVP_PKEY* key, X509* issuer,
                            EVP_PKEY* issuer_key, long days, Extensions extensions) {
  std::shared_ptr<X509> owner(::X509_new(), &::X509_free);
  X509* made = owner.get();
  if (issuer == nullptr) issuer = made;
  ::X509_set_version(made, X509_VERSION_3);
  ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(made),
                            std::hash<std::string>()(random_text(20)));
  ::X509_gmtime_adj(::X509_getm_notBefore(made), -day_seconds);
  ::X509_gmtime_adj(::X509_getm_notAfter(made), days * day_seconds);
  ::X509_NAME_add_entry_by_txt(::X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  ::X509_set_issuer_name(made, ::X509_get_subject_name(issuer));
  ::X509_set_pubkey(made, key);
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  // Python insists on both.
  extensions.insert(extensions.end(), {{NID_subject_key_identifier, "hash"},
                                       {NID_authority_key_identifier, "keyid:always"}});
  for (const auto& [kind, value] : extensions) {
    X509_EXTENSION* extension = ::X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
    expect(extension != nullptr && ::X509_add_ext(made, extension, -1) == 1);
    ::X509_EXTENSION_free(extension);
  }
  expect(::X509_sign(made, issuer_key, ::EVP_sha256()) > 0);
  return owner;
}

int take_only_names_below_localhost(SSL* ssl, int* /*alert*/, void* /*data*/) {
  const char* name = ::SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  return name != nullptr && std::string_view(name).ends_with(".localhost")
             ? SSL_TLSEXT_ERR_OK
             : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

TlsContext Authority::optional_server_for_localhost() {
  const auto key = new_key();
  const auto own =
      issue("Paddock on localhost", key.get(), nullptr, key.get(), 30L * 365,
            {{NID_subject_alt_name, "DNS:*.localhost"}, {NID_ext_key_usage, "serverAuth"}});
  TlsContext tls(true);
  expect(::SSL_CTX_use_cert_and_key(tls.context_.get(), own.get(), key.get(), nullptr, 1) == 1);
  SSL_CTX_set_tlsext_servername_callback(tls.context_.get(), &take_only_names_below_localhost);
  tls.is_optional_ = true;
  return tls;
}

std::string Authority::make_pem() {
  const auto key = new_key();
  const auto own =
      issue("Paddock secret proxy " + random_text(8), key.get(), nullptr, key.get(), 30L * 365,
            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
             {NID_key_usage, "critical,keyCertSign"}});
  const Buffer buffer(::BIO_new(::BIO_s_mem()), &::BIO_free);
  expect(::PEM_write_bio_PrivateKey(buffer.get(), key.get(), nullptr, nullptr, 0, nullptr,
                                    nullptr) == 1 &&
         ::PEM_write_bio_X509(buffer.get(), own.get()) == 1);
  return text_of(buffer);
}

Result<Authority> Authority::from_pem(std::string_view text) {
  const Buffer buffer(::BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &::BIO_free);
  Authority authority;
  authority.key_.reset(::PEM_read_bio_PrivateKey(buffer.get(), nullptr, nullptr, nullptr),
                       &::EVP_PKEY_free);
  authority.certificate_.reset(::PEM_read_bio_X509(buffer.get(), nullptr, nullptr, nullptr),
                               &::X509_free);
  authority.server_key_ = new_key();
  if (authority.key_ && authority.certificate_) return authority;
  return Error{Code::internal, "the stored certificate authority is damaged",
               "Restore the database from a backup."};
}

std::string Authority::certificate() const {
  const Buffer buffer(::BIO_new(::BIO_s_mem()), &::BIO_free);
  expect(::PEM_write_bio_X509(buffer.get(), certificate_.get()) == 1);
  return text_of(buffer);
}

TlsContext Authority::server_for(const std::string& host) const {
  const auto own = issue("A secret's host", server_key_.get(), certificate_.get(), key_.get(), 7,
                         {{NID_subject_alt_name, (IpAddress::parse(host) ? "IP:" : "DNS:") + host},
                          {NID_ext_key_usage, "serverAuth"}});
  TlsContext tls(true);
  expect(::SSL_CTX_use_cert_and_key(tls.context_.get(), own.get(), server_key_.get(), nullptr, 1) ==
         1);
  return tls;
}

}  // namespace paddock
