#pragma once

namespace paddock {

inline constexpr auto paddock_version = "0.1.0";

}  // namespace paddock
