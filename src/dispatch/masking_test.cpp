
#include "dispatch/masking.h"

#include "support.h"
#include "wire/masker.h"

namespace paddock {
namespace {

TEST(Masking, AMaskedFileIsKnownWhenItComesBack) {
  for_all([] {
    const auto text = [] { return text_from({"*", "******", "a", "\n"}); };
    const std::string file = text() + "secret" + text();
    std::string read = file;
    wire::mask(read, {"secret"});
    RC_ASSERT(overwrites_with_stars(file, "edited\n" + read, {"secret"}));
    RC_ASSERT(!overwrites_with_stars(file, "edited\n" + file, {"secret"}));
  });
}

}  // namespace
}  // namespace paddock
