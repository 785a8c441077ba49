
#include "features/identity/identity.h"

#include "support.h"

namespace paddock {
namespace {

Task<> let_keys_age(std::string database) {
  const auto store = Store::open(database);
  std::int64_t now = 1'000'000;
  Keyring keyring(**store, "the vault's key");
  Identity identity(keyring, "https://issuer.test", [&] { return now; });
  std::vector<std::size_t> published;
  for (const Milliseconds step : {0h, 29 * 24h, 2 * 24h, 1h, 1h}) {
    now += step.count();
    published.push_back((co_await identity.key_set())->at("keys").as_array().size());
  }
  EXPECT_THAT(published, ElementsAre(1, 1, 2, 2, 1));
}

TEST(Identity, RotatesByItselfAndPublishesAKeyWhileItsTokensLive) {
  const TempDir dir;
  run_loop(let_keys_age(dir / "db"));
}

}  // namespace
}  // namespace paddock
