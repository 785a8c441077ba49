
#include "store/store.h"

#include "base/loop.h"
#include "support.h"

namespace paddock {
namespace {

Task<> search_at_length(Store& store, bool& ended) {
  const auto rows = co_await store.search(
      {"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000000) "
       "SELECT count(*) FROM n"});
  EXPECT_EQ(outcome(rows), "ok");
  ended = true;
}

Task<> query_meanwhile(Store& store, const bool& search_ended) {
  EXPECT_EQ(outcome(co_await store.query({"SELECT count(*) FROM sandboxes"})), "ok");
  EXPECT_FALSE(search_ended);
}

Task<> search_and_query(std::string path) {
  const auto store = Store::open(path);
  bool ended = false;
  std::vector<Task<>> both;
  both.push_back(search_at_length(**store, ended));
  both.push_back(query_meanwhile(**store, ended));
  co_await all_of(std::move(both));
}

TEST(Store, ALongSearchHoldsUpNoOtherStatement) {
  const TempDir dir;
  run_loop(search_and_query(dir / "db"));
}

}  // namespace
}  // namespace paddock
