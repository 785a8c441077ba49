
#include "features/web/search.h"

#include "support.h"

namespace paddock {
namespace {

TEST(SearchCeilings, EachEndsWithItsSpan) {
  const SearchSettings ceilings{.per_turn = 1, .per_5_hours = 2, .per_week = 3};
  SearchTally tally;
  const auto at = [&](Milliseconds time) {
    return outcome(tally.spend(ceilings, (time + 1000h).count()));
  };
  EXPECT_EQ(at(0s), "ok");
  EXPECT_THAT(at(100s), HasSubstr("per turn"));
  EXPECT_THAT(at(200s), HasSubstr("per turn"));
  EXPECT_EQ(at(320s), "ok");
  EXPECT_THAT(at(4h), HasSubstr("per 5 hours"));
  EXPECT_EQ(at(5h), "ok");
  EXPECT_THAT(at(167h), HasSubstr("per week"));
  EXPECT_EQ(at(168h), "ok");
}

}  // namespace
}  // namespace paddock
