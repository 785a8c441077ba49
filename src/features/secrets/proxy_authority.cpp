#include "features/secrets/proxy_authority.h"

namespace paddock {

Task<Result<std::string>> ProxyAuthority::certificate() {
  const auto pem = co_await keyring_.key("authority", &Authority::make_pem);
  if (!pem) co_return pem.error();
  if (!authority_) {
    auto loaded = Authority::from_pem(*pem);
    if (!loaded) co_return loaded.error();
    authority_ = std::move(*loaded);
  }
  co_return authority_.value().certificate();
}

}  // namespace paddock
