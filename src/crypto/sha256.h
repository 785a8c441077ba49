#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace paddock {

class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  // Ends the digest.
  std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

inline std::string sha256(std::string_view bytes) { return Sha256().add(bytes).hex(); }

// The 32 bytes, not their hexadecimal form.
std::string hmac_sha256(std::string_view key, std::string_view bytes);

// The time that it takes does not tell where they differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace paddock
