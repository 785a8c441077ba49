
#include "wire/masker.h"

#include "base/text.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Masker, MasksAStreamAsItWouldTheWholeText) {
  for_all([] {
    const Strings secrets{"ababab", "bcaabc"};
    const std::string text = text_from({"a", "b", "c", "abab", "bcaa"});
    std::string whole = text;
    wire::mask(whole, secrets);
    wire::Masker masker(secrets);
    std::string pieces;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = *rc::gen::inRange(1, 8);
      pieces += masker.pass(text.substr(at, size));
    }
    RC_ASSERT(pieces + masker.finish() == whole);
    RC_ASSERT(whole.size() == text.size());
    for (const auto& secret : secrets) RC_ASSERT(whole.find(secret) == std::string::npos);
  });
}

}  // namespace
}  // namespace paddock
