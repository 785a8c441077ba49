#include "base/fields.h"
#include "base/process.h"
#include "base/units.h"
#include "base/utf8.h"
#include "crypto/base64.h"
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

TEST(Base64, RoundTripsAndRefusesDamage) {
  for_all(
      [](const std::string& bytes) { RC_ASSERT(from_base64(to_base64(bytes) + "\r\n") == bytes); });
  for (const char* bad : {"YQ", "Y===", "YQ=a", "=AAA", "YWJj----", "YW!j"})
    EXPECT_FALSE(from_base64(bad)) << bad;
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

struct Sample {
  std::string name;
  std::int64_t count = 5;
  std::optional<bool> flag;
  std::vector<std::string> items;
  Bytes bytes;

  static void describe(Fields<Sample>& fields) {
    fields.required("name", &Sample::name).max_bytes(1000);
    fields.optional("count", &Sample::count).range(0, 9);
    fields.optional("flag", &Sample::flag);
    fields.optional("items", &Sample::items);
    fields.optional("bytes", &Sample::bytes);
  }
};

Result<Sample> strictly(std::string_view text) {
  return decode<Sample>(*parse_json(text), {.refuse_unknown = true, .attachments = "abc"});
}

TEST(Fields, TakeValuesThatArriveAsStrings) {
  const auto sample =
      strictly(R"({"name": "7", "count": "3.0", "flag": "False", "items": "[\"a\"]"})");
  ASSERT_EQ(outcome(sample), "ok");
  EXPECT_EQ(std::tie(sample->name, sample->count, sample->flag), std::tuple("7", 3, false));
  EXPECT_THAT(sample->items, ElementsAre("a"));
  EXPECT_EQ(strictly(R"({"name": "", "count": null})")->count, 5);
}

TEST(Fields, NameWhatIsWrong) {
  EXPECT_THAT(outcome(strictly("{}")), HasSubstr(R"(missing parameter "name")"));
  EXPECT_THAT(outcome(strictly(R"({"nmae": 1})")), HasSubstr(R"(Did you mean "name"?)"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "count": "10"})")), HasSubstr("from 0 to 9"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "count": 1.5})")), HasSubstr("whole number"));
  EXPECT_THAT(outcome(strictly(R"({"name": "", "bytes": [2, 2]})")), HasSubstr("outside"));
}

TEST(Fields, RoundTripAnyBytes) {
  for_all([](const std::string& bytes, std::int32_t seed) {
    const Sample sample{.count = seed & 7, .flag = seed % 2 == 0, .bytes = {bytes}};
    std::string attached = "before";
    const auto value = parse_json(to_text(Codec<Sample>::encode(sample, attached)));
    const auto back = decode<Sample>(*value, {.attachments = attached});
    RC_ASSERT(back->bytes.data == bytes && back->count == sample.count &&
              back->flag == sample.flag);
  });
}

TEST(Spawn, NeverStartsTheProgramWhenSetupFails) {
  const TempDir dir;
  const Command touch{.argv = {"touch", dir / "started"},
                      .setup = {step::Write{dir / "missing", "x"}}};
  EXPECT_THAT(outcome(run_command(touch, 60s)), HasSubstr(dir / "missing"));
  EXPECT_FALSE(exists(dir / "started"));
}

TEST(Spawn, ReportsAFailureWithItsOutputAndKillsAtTheLimit) {
  EXPECT_THAT(outcome(run_command({.argv = {"sh", "-c", "echo why >&2; exit 3"}}, 60s)),
              HasSubstr("status 3: why"));
  EXPECT_THAT(outcome(run_command({.argv = {"sleep", "600"}}, 1ms)), HasSubstr("in time"));
}

TEST(RemoveTree, FollowsNoLink) {
  const TempDir dir;
  ASSERT_TRUE(make_folder(dir / "kept/inner") && make_folder(dir / "gone/a/b"));
  ASSERT_EQ(::symlink((dir / "kept").c_str(), (dir / "gone/a/link").c_str()), 0);
  EXPECT_EQ(outcome(remove_tree(dir / "gone")), "ok");
  EXPECT_THAT(list_folder(dir / ""), ElementsAre("kept"));
  EXPECT_TRUE(exists(dir / "kept/inner"));
}

}  // namespace
}  // namespace paddock
