
#include "base/text.h"

#include "base/json.h"
#include "base/units.h"
#include "base/utf8.h"
#include "os/process.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Utf8, RepairedBytesAreAlwaysValidJson) {
  for_all([] {
    const auto bytes =
        text_from({"a", "\xc3", "\xa9", "\xe2\x82", "\xac", "\xed\xa0\x80", "\xf4\x90", "\xc0"});
    const auto text = repair_utf8(bytes);
    RC_ASSERT(parse_json(to_text(json::string(text))).has_value());
    RC_ASSERT((text == bytes) == parse_json(to_text(json::string(bytes))).has_value());
  });
}

TEST(Utf8, ACutLosesNoWholeCharacter) {
  for_all([] {
    const auto text = text_from({"a", "é", "€", "😀"});
    const auto head =
        without_partial_end(std::string_view(text).substr(0, *rc::gen::inRange(0, 40)));
    RC_ASSERT(valid_utf8_prefix(head) == head.size());
    RC_ASSERT(without_partial_start(text.substr(head.size())).size() == text.size() - head.size());
  });
}

TEST(Sizes, ReadInAnyCaseAndRoundTrip) {
  EXPECT_EQ(*parse_size("512mib"), 512 * mib);
  EXPECT_EQ(*parse_size(" 1.5 GB "), 1'500'000'000);
  for (const char* bad : {"", "4", "4G", "-1GB", "1e3GB", "infGB", "1,5GB", "99999999999TB"}) {
    EXPECT_FALSE(parse_size(bad)) << bad;
  }
  for_all([](std::uint32_t n) { RC_ASSERT(*parse_size(format_size(n * kib)) == n * kib); });
}

TEST(Text, AShellWordReachesTheProgramUnchanged) {
  const std::string text = R"(a 'b' "c" $(d) `e` \ * ; #)";
  std::string seen;
  const Command echo{.argv = {"sh", "-c", R"(printf '%s\n' )" + shell_word(text)}};
  EXPECT_EQ(outcome(run_command(echo, 60s, [&](auto line) { seen = line; })), "ok");
  EXPECT_EQ(seen, text);
}

}  // namespace
}  // namespace paddock
