#pragma once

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

}  // namespace paddock
