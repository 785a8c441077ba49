
#include "crypto/base64.h"
#include "crypto/seal.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Base64, RoundTripsAndRefusesDamage) {
  for_all(
      [](const std::string& bytes) { RC_ASSERT(from_base64(to_base64(bytes) + "\r\n") == bytes); });
  for (const char* bad : {"YQ", "Y===", "YQ=a", "=AAA", "YWJj----", "YW!j"})
    EXPECT_FALSE(from_base64(bad)) << bad;
}

TEST(Seal, OpensOnlyWhatIsUntouched) {
  for_all([] {
    const std::string plain = text_from({"a", "\n", "é"});
    std::string sealed = seal("key", "label", plain);
    RC_ASSERT(unseal("key", "label", sealed).value_or("?") == plain);
    RC_ASSERT(!unseal("other", "label", sealed));
    RC_ASSERT(!unseal("key", "other", sealed));
    ++sealed[*rc::gen::inRange<std::size_t>(0, sealed.size())];
    RC_ASSERT(!unseal("key", "label", sealed));
  });
}

}  // namespace
}  // namespace paddock
