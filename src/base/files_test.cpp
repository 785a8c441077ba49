
#include "base/files.h"

#include "support.h"

namespace paddock {
namespace {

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
