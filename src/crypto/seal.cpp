#include "crypto/seal.h"

#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

#include "base/ids.h"
#include "crypto/bytes_of.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr std::size_t salt_bytes = 32;
constexpr int tag_bytes = 16;

// In place. Each message has a key of its own, from its salt and label, so the nonce can be fixed.
bool run_cipher(bool sealing, std::string key, std::string& text, std::string& tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(::EVP_CIPHER_CTX_new(),
                                                                         &::EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owner.get();
  std::string nonce(12, '\0');
  int size = 0;
  return ::EVP_CipherInit_ex(context, ::EVP_aes_256_gcm(), nullptr, bytes_of(key), bytes_of(nonce),
                             sealing ? 1 : 0) == 1 &&
         ::EVP_CipherUpdate(context, bytes_of(text), &size, bytes_of(text),
                            static_cast<int>(text.size())) == 1 &&
         (sealing ||
          ::EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, tag_bytes, tag.data()) == 1) &&
         ::EVP_CipherFinal_ex(context, bytes_of(nonce), &size) == 1 &&
         (!sealing ||
          ::EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, tag_bytes, tag.data()) == 1);
}

}  // namespace

std::string seal(std::string_view key, std::string_view label, std::string_view plain) {
  const std::string salt = random_text(salt_bytes);
  std::string text(plain);
  std::string tag(tag_bytes, '\0');
  if (!run_cipher(true, hmac_sha256(key, salt + std::string(label)), text, tag))
    throw std::runtime_error("OpenSSL failed to encrypt");
  return salt + tag + text;
}

std::optional<std::string> unseal(std::string_view key, std::string_view label,
                                  std::string_view sealed) {
  if (sealed.size() < salt_bytes + tag_bytes) return std::nullopt;
  std::string tag(sealed.substr(salt_bytes, tag_bytes));
  std::string text(sealed.substr(salt_bytes + tag_bytes));
  if (!run_cipher(false, hmac_sha256(key, std::string(sealed.substr(0, salt_bytes)).append(label)),
                  text, tag))
    return std::nullopt;
  return text;
}

}  // namespace paddock
