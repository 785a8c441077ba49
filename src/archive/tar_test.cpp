
#include <fcntl.h>

#include "archive/unpacker.h"
#include "base/units.h"
#include "support.h"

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

}  // namespace
}  // namespace paddock
