#pragma once

namespace paddock {

std::string_view without_latest(std::string_view name);

// As it is kept: without ":latest".
Result<std::string> image_name(std::string_view name);

}  // namespace paddock
