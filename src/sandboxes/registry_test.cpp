
#include "sandboxes/registry.h"

#include "support.h"

namespace paddock {
namespace {

Task<> use_two_workspaces(std::string database) {
  const auto store = Store::open(database);
  Registry registry(**store);
  const SandboxRecord record{
      .id = "sbx_a", .workspace = "a", .name = "same", .limits = lowest_limits};
  SandboxRecord twin = record;
  twin.id = "sbx_b";
  twin.workspace = "b";
  EXPECT_TRUE(co_await registry.add({record}));
  EXPECT_TRUE(co_await registry.add({twin}));

  Registry reloaded(**store);
  EXPECT_EQ(outcome(co_await reloaded.load()), "ok");
  EXPECT_EQ((*reloaded.find({.workspace = "b"}, "same"))->record().id, "sbx_b");
  EXPECT_FALSE(reloaded.find({.workspace = "b"}, "sbx_a"));
  EXPECT_EQ(reloaded.list({.workspace = "a"}).size(), 1U);
  EXPECT_THAT(outcome(reloaded.find({.workspace = "c"}, "sane")), testing::Not(HasSubstr("same")));
}

TEST(Registry, KeepsWorkspacesApart) {
  const TempDir dir;
  run_loop(use_two_workspaces(dir / "db"));
}

}  // namespace
}  // namespace paddock
