#pragma once

#include <cstdint>

namespace paddock {

// Search for `allowing_containers` to find all that such a sandbox may do beyond any other.
enum class Confinement : std::uint8_t { usual, allowing_containers };

}  // namespace paddock
