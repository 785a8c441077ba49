#pragma once

#include <string>
#include <string_view>

namespace paddock {

// Lowercase letters and digits from the kernel's generator, five bits to a character.
std::string random_text(std::size_t length);

// `prefix`, an underscore and 80 random bits.
std::string new_id(std::string_view prefix);

// Whether `text` has the form of an id with that prefix, which makes it safe as a file name.
bool is_id(std::string_view text, std::string_view prefix);

}  // namespace paddock
