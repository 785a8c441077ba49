
#include "api/quota.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Quota, AdmitsExactlyWhatFits) {
  for_all([] {
    const auto any = [] { return *rc::gen::inRange<std::int64_t>(0, 5); };
    const Quota quota{any(), any(), any()};
    const Holdings held{any(), any(), any()};
    // A wake adds nothing to the total or the disk, so those cannot refuse it.
    RC_ASSERT(quota.admit(held, {1, 0, 0}, "").has_value() == (held.running < quota.running));
    RC_ASSERT(quota.admit(held, {1, 1, 1}, "").has_value() ==
              (held.running < quota.running && held.total < quota.total &&
               held.disk_bytes < quota.disk_bytes));
  });
}

}  // namespace
}  // namespace paddock
