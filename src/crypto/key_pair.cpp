#include "crypto/key_pair.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <stdexcept>

#include "crypto/base64.h"
#include "crypto/bytes_of.h"

namespace paddock {
namespace {

using Buffer = std::unique_ptr<BIO, int (*)(BIO*)>;

// These calls fail only when memory runs out, or OpenSSL is broken.
void expect(bool done) {
  if (!done) throw std::runtime_error("OpenSSL failed to handle a key");
}

}  // namespace

KeyPair::KeyPair(EVP_PKEY* key) : key_(key, &::EVP_PKEY_free) { expect(key != nullptr); }

KeyPair KeyPair::make_elliptic() {
  return KeyPair(::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
}

KeyPair KeyPair::make_rsa() {
  return KeyPair(::EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}));
}

Result<KeyPair> KeyPair::from_pem(std::string_view text) {
  const Buffer buffer(::BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &::BIO_free);
  EVP_PKEY* key = ::PEM_read_bio_PrivateKey(buffer.get(), nullptr, nullptr, nullptr);
  if (key == nullptr)
    return Error{Code::internal, "a stored key is damaged", "Restore the database from a backup."};
  return KeyPair(key);
}

std::string KeyPair::pem() const {
  const Buffer buffer(::BIO_new(::BIO_s_mem()), &::BIO_free);
  expect(::PEM_write_bio_PrivateKey(buffer.get(), key_.get(), nullptr, nullptr, 0, nullptr,
                                    nullptr) == 1);
  std::string text(::BIO_ctrl_pending(buffer.get()), '\0');
  ::BIO_read(buffer.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string KeyPair::ssh_public_key() const {
  const std::string type = "ecdsa-sha2-nistp256";
  std::string point(65, '\0');
  expect(::EVP_PKEY_get_octet_string_param(key_.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY,
                                           bytes_of(point), point.size(), nullptr) == 1);
  std::string blob;
  for (const std::string& part : {type, std::string("nistp256"), point}) {
    blob.append(3, '\0').append(1, static_cast<char>(part.size())).append(part);
  }
  return type + " " + to_base64(blob);
}

std::string KeyPair::number(const char* name) const {
  BIGNUM* value = nullptr;
  expect(::EVP_PKEY_get_bn_param(key_.get(), name, &value) == 1);
  std::string bytes(BN_num_bytes(value), '\0');
  ::BN_bn2bin(value, bytes_of(bytes));
  ::BN_free(value);
  return to_base64url(bytes);
}

json::object KeyPair::jwk() const {
  return {
      {"kty", "RSA"}, {"n", number(OSSL_PKEY_PARAM_RSA_N)}, {"e", number(OSSL_PKEY_PARAM_RSA_E)}};
}

std::string KeyPair::sign(std::string_view bytes) const {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(::EVP_MD_CTX_new(),
                                                                   &::EVP_MD_CTX_free);
  std::string signature(::EVP_PKEY_get_size(key_.get()), '\0');
  std::size_t size = signature.size();
  expect(::EVP_DigestSignInit(context.get(), nullptr, ::EVP_sha256(), nullptr, key_.get()) == 1 &&
         ::EVP_DigestSign(context.get(), bytes_of(signature), &size,
                          reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()) == 1);
  signature.resize(size);
  return signature;
}

}  // namespace paddock
