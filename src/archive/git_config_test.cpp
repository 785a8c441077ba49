#include "archive/git_config.h"

#include "support.h"

namespace paddock {
namespace {

TEST(GitConfig, KeepsWhatGitNeedsAndNoCredential) {
  EXPECT_EQ(
      portable_git_config(
          "\xEF\xBB\xBF[Core]\r\n\tFileMode = false\r\n\tsshCommand = x # y\n"
          "[remote \"a\"]\nurl = https://u:p/w@h/r?token=t\npushurl = ssh://git:p@h/r\n"
          "[remote \"b\"] url = git@h:r ; token\n[http]\nextraHeader = t\n"),
      "[Core]\nFileMode = false\r\n[remote \"a\"]\nurl = https://h/r\npushurl = ssh://git@h/r\n"
      "[remote \"b\"]url = git@h:r \n");
}

TEST(GitConfig, NoSecretPassesWhateverSurroundsIt) {
  for_all([] {
    const std::string text =
        text_from({"[core]\n", "[remote \"o\"]\n", "[user]\n", "\r\n", "\t", "name = \"a # b\"\n",
                   "bare = true\n", "url = https://SECRET@h/r\n", "url = \"http://u:SECRET@h\"\n",
                   "url = https://u:SEC\\\nRET@h\n", "# SECRET\n", "password = a\\\n SECRET\n",
                   "[url \"https://SECRET@h\"]\ninsteadOf = x\n", "[credential]\nhelper = SECRET\n",
                   "fetch = x ; SECRET\n"});
    const std::string portable = portable_git_config(text);
    RC_ASSERT(portable.find("SEC") == std::string::npos);
    RC_ASSERT(portable_git_config(portable) == portable);
  });
}

TEST(GitConfig, OnlyWhatGitKeepsPassesAtAnyDepthOfItsFolder) {
  const auto passes = [](const std::string& path, const std::string& content = "SECRET") {
    std::string archive;
    append_tar_header(archive, {.path = path, .size = std::ssize(content)});
    return GitConfigFilter().pass(archive + content).value_or("").ends_with(content);
  };
  for (const std::string repository : {"./.git/", "lib/.git/", ".git/modules/lfs/",
                                       ".git/modules/a/LLVM/modules/b/", ".git/worktrees/info/"}) {
    for (const char* name : {"HEAD", "index", "commondir", "objects/ab/cd"})
      EXPECT_TRUE(passes(repository + name)) << repository << name;
    for (const char* name : {"config", "config.bak", "FETCH_HEAD", "credentials", "helper/token"})
      EXPECT_FALSE(passes(repository + name)) << repository << name;
  }
  EXPECT_FALSE(passes(".git/modules/docs/refs/spec/config"));
  EXPECT_TRUE(passes(".git/refs/heads/config", std::string(40, 'a') + "\n"));
  EXPECT_TRUE(passes(".git/refs/heads/fix/config", "ref: refs/heads/main\n"));
  EXPECT_TRUE(passes(".git/logs/refs/heads/config", std::string(64, '0') + " a commit: first\n"));
  for (const char* path : {"lib/.git", "modules/credentials"}) EXPECT_TRUE(passes(path)) << path;
}

TEST(GitConfig, AnArchiveKeepsItsShapeInPiecesOfAnySize) {
  for_all([] {
    const std::string text =
        text_from({"[core]", "[", "]", "\n", "\r", "\\", "\"", "bare", "=", " ", "#", "://", "@"});
    RC_ASSERT(portable_git_config(text).size() <= text.size());
    std::string archive;
    for (const char* path : {"./.git/config", "config"}) {
      const std::string content = "[http]\ntoken = SECRET\n" + text;
      append_tar_header(archive, {.path = path, .size = std::ssize(content)});
      archive += content;
      append_tar_padding(archive, std::ssize(content));
    }
    GitConfigFilter filter;
    std::string passed;
    const auto step = *rc::gen::inRange<std::size_t>(1, 700);
    for (std::size_t at = 0; at < archive.size(); at += step)
      passed += filter.pass(archive.substr(at, step)).value_or("");
    RC_ASSERT(passed.size() == archive.size());
    RC_ASSERT(passed.find("SECRET") == archive.rfind("SECRET"));
  });
}

}  // namespace
}  // namespace paddock
