#pragma once

#include "api/operation.h"
#include "base/largest_fitting.h"
#include "dispatch/call.h"

namespace paddock {

// What a result may take before notes are added to it.
inline std::size_t room_for_result(const Call& call) {
  constexpr std::size_t for_notes = 1000;
  return call.result_limit == 0 ? SIZE_MAX : std::max(call.result_limit, 2 * for_notes) - for_notes;
}

// `make(bytes)` gives the reply with that much content. This gives the fullest that the caller can
// take.
template <class Make>
auto fitting_reply(const Call& call, std::int64_t bytes, Make make) {
  constexpr std::int64_t least = 16;
  if (call.result_limit == 0 || bytes <= least) return make(bytes);
  const std::size_t room = room_for_result(call);
  return make(largest_fitting(
      least, std::min(bytes, static_cast<std::int64_t>(room)),
      [&](std::int64_t tried) { return to_text(encode(make(tried))).size() <= room; }));
}

}  // namespace paddock
