#include <fcntl.h>

#include "access/signer.h"
#include "base/units.h"
#include "client/recipe.h"
#include "diffs/merge.h"
#include "support.h"
#include "trees/git_index.h"
#include "trees/unpacker.h"

namespace paddock {
namespace {

std::string archive_of(const std::vector<TarEntry>& entries) {
  std::string archive;
  for (const auto& entry : entries) {
    append_tar_header(archive, entry);
    archive.append(entry.size, 'x');
    append_tar_padding(archive, entry.size);
  }
  append_tar_end(archive);
  return archive;
}

Result<std::vector<TarEntry>> entries_in(std::string_view archive, std::size_t step) {
  TarParser parser;
  std::vector<TarEntry> entries;
  for (std::size_t at = 0; at < archive.size(); at += step) {
    for (auto bytes = archive.substr(at, step); !bytes.empty();) {
      const auto piece = parser.take(bytes);
      if (!piece) return piece.error();
      if (const auto& entry = piece->entry) entries.push_back(*entry);
    }
  }
  if (auto finished = parser.finish(); !finished) return finished.error();
  return entries;
}

TEST(Tar, ReadsBackWhatItWroteInPiecesOfAnySize) {
  for_all([] {
    const TarEntry file{.path = text_from({"long-name/", "é", "\n"}) + "f",
                        .user = *rc::gen::inRange<std::int64_t>(0, 4 * gib),
                        .size = *rc::gen::inRange(0, 1100)};
    const TarEntry link{
        .path = "l", .type = TarEntry::Type::symlink, .target = text_from({"../target"})};
    const auto read = entries_in(archive_of({file, link}), *rc::gen::inRange(1, 3000));
    RC_ASSERT(read.value_or(std::vector<TarEntry>()) == (std::vector{file, link}));
  });
}

TEST(Tar, CarriesASizePastEightGibibytes) {
  std::string header;
  append_tar_header(header, {.path = "large", .size = 9 * gib});
  std::string_view bytes = header;
  EXPECT_EQ(TarParser().take(bytes)->entry.value_or(TarEntry{}).size, 9 * gib);
}

TEST(Tar, NoticesADamagedHeaderAndACut) {
  for_all([] {
    std::string archive = archive_of({{.path = "file", .size = 600}});
    RC_ASSERT(!entries_in(archive.substr(0, *rc::gen::inRange(0, 2048)), 100));
    archive[*rc::gen::inRange(0, 148)] ^= 1;
    RC_ASSERT(!entries_in(archive, 100));
  });
}

TEST(Unpacker, NeverWritesOutsideItsFolderNorADownloadIntoGit) {
  for_all([] {
    const TempDir dir;
    RC_ASSERT(outcome(make_folder(dir / "in/.git")) + outcome(make_folder(dir / "out")) +
                  outcome(replace_file(dir / "out/a", "safe", 0600)) ==
              "okokok");
    const auto path = [&] {
      return *rc::gen::element<std::string>("a", "b", "a/a", "b/a", "a/b/a", "..", "../out",
                                            "../out/a", dir / "out", dir / "out/a", ".", ".git",
                                            ".git/a", "a/.wh.a", "b/.wh..wh..opq");
    };
    std::vector<TarEntry> entries(*rc::gen::inRange(1, 6));
    for (auto& entry : entries)
      entry = {.path = path(),
               .type = static_cast<TarEntry::Type>(*rc::gen::inRange(0, 4)),
               .mode = 0755,
               .target = path()};
    const auto kind = static_cast<Unpacker::Kind>(*rc::gen::inRange(0, 3));
    std::ignore = Unpacker(*open_file(dir / "in", O_DIRECTORY), kind).feed(archive_of(entries));

    RC_ASSERT(list_folder(dir / "").size() + list_folder(dir / "out").size() == 3U);
    RC_ASSERT(read_file(dir / "out/a").value_or("") == "safe");
    RC_ASSERT(kind != Unpacker::Kind::download || list_folder(dir / "in/.git").empty());
  });
}

TEST(GitIndex, FindsTheFirstNameWhateverFollowsIt) {
  for_all([] {
    using namespace std::string_literals;
    const bool compressed = *rc::gen::arbitrary<bool>();
    const std::string start = (compressed ? "DIRC\0\0\0\4"s : "DIRC\0\0\0\2"s) +
                              "\xff\xff\xff\xff" + std::string(compressed ? 63 : 62, '\0');
    TrackedFiles tracked;
    tracked.add("sub/",
                start + "dist/a\0"s + text_from({"\0"s, "\xff", std::string(30, '\x81'), "name"}));
    RC_ASSERT(tracked.holds("sub/dist") + tracked.holds("sub/dist/a") + tracked.holds("sub/di") ==
              2);
  });
}

TEST(Merge, TakesTheOnlyChangeAndNeverLosesALine) {
  for_all([] {
    const auto text = [] { return text_from({"a\n", "b\n", "c\n", "d"}); };
    const std::string base = text();
    const std::string other = text();
    RC_ASSERT(merge_texts(base, base, other, "x")->text == other);
    RC_ASSERT(merge_texts(base, other, base, "x")->text == other);
    RC_ASSERT(merge_texts(base, other, other, "x")->text == other);
    const std::string merged =
        merge_texts(base, other + "ours\n" + text(), text() + "theirs\n" + other, "x")->text;
    RC_ASSERT(std::max(merged.find("ours\n"), merged.find("theirs\n")) != std::string::npos);
  });
}

TEST(Merge, KnowsWhatItHasMergedEvenIfTheNewLinesRepeatTheOld) {
  const auto numbers = [](int first, int last) {
    std::string lines;
    for (int number = first; number <= last; ++number) lines += std::to_string(number) + "\n";
    return lines;
  };
  const std::string base = numbers(1, 50);
  const std::string ours = "mine\n" + numbers(2, 50);
  const std::string theirs = numbers(1, 24) + "theirs\n" + numbers(26, 50) + numbers(1, 1201);
  EXPECT_FALSE(is_merged_already(base, ours, theirs));
  EXPECT_TRUE(is_merged_already(base, merge_texts(base, ours, theirs, "x")->text, theirs));
}

TEST(Merge, MarksOnlyWhereBothSidesDiffer) {
  const auto merged =
      merge_texts("1\n2\n3\n4\n5", "one\n2\n3\n4\nours", "1\n2\n4\ntheirs", "fork").value();
  EXPECT_TRUE(merged.conflicts);
  EXPECT_TRUE(has_conflict_marks(merged.text, "fork"));
  EXPECT_FALSE(has_conflict_marks(merged.text, "for"));
  EXPECT_EQ(merged.text, "one\n2\n4\n<<<<<<< local\nours\n=======\ntheirs\n>>>>>>> fork\n");
}

Result<client::ImageRecipe> dockerfile(std::string_view text) {
  return client::parse_dockerfile(text, [](const auto&) { return StringMap{{"PATH", "/bin"}}; });
}

TEST(Dockerfile, ExpandsVariablesAsDockerDoes) {
  const auto recipe = dockerfile(
      "from base\r\nENV A=1 B=$A\r\nenv OLD two words\r\n"
      R"(ENV C="${A}x $PATH" D='$A' E=a\ b F=${NONE:-$A} G=${A:+set} H=\$A)");
  ASSERT_EQ(outcome(recipe), "ok");
  EXPECT_EQ(
      to_text(encode(recipe->env)),
      R"({"A":"1","B":"","C":"1x /bin","D":"$A","E":"a b","F":"1","G":"set","H":"$A","OLD":"two words"})");
}

TEST(Dockerfile, AnyTextGivesARecipeOrALine) {
  for_all([] {
    const auto recipe =
        dockerfile("FROM base\n" + text_from({"\nENV ", "\nRUN ", "\nWORKDIR ", "A=", "$", "${A:-",
                                              "}", "\"", "'", "\\", "\n", " ", "[", "#"}));
    const bool as_promised =
        recipe ? recipe->base == "base" : parse_integer(split(recipe.error().cause, ':')[0]) > 0;
    RC_ASSERT(as_promised);
  });
}

TEST(Signer, RefusesAnyEditAnotherPurposeAndALateUse) {
  const Signer signer("key");
  const std::string token = signer.sign("call", {{"path", "/a"}}, 1000);
  EXPECT_EQ(outcome(signer.verify("call", token, 999)), "ok");
  EXPECT_THAT(outcome(signer.verify("call", token, 1000)), HasSubstr("expired"));
  EXPECT_FALSE(signer.verify("link", token, 0));
  EXPECT_FALSE(Signer("other").verify("call", token, 0));
  for_all([&] {
    std::string edited = token;
    edited[*rc::gen::inRange<std::size_t>(0, token.size())] = *rc::gen::arbitrary<char>();
    RC_ASSERT(signer.verify("call", edited, 0).has_value() == (edited == token));
  });
}

}  // namespace
}  // namespace paddock
