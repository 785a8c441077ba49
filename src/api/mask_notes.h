#pragma once

namespace paddock {

inline constexpr auto masked_note =
    "The value of a secret is shown as stars. Do not write those back in its place.";

inline constexpr auto stars_note =
    "Your text has a row of stars as long as a secret that is masked here. If you copied it from a "
    "reply, it has the stars and not the value.";

}  // namespace paddock
