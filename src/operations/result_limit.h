#pragma once

#include "operations/operation.h"

namespace paddock {

// The largest number up to `most` of which `fits` holds, or `least`. It must hold of all smaller
// ones too.
inline std::int64_t largest_fitting(std::int64_t least, std::int64_t most,
                                    const std::function<bool(std::int64_t)>& fits) {
  if (fits(most)) return most;
  while (most - least > 1) {
    const std::int64_t middle = least + ((most - least) / 2);
    (fits(middle) ? least : most) = middle;
  }
  return least;
}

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
