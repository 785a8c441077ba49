#pragma once

#include "base/text.h"

namespace paddock {

// As a shell would, but it expands nothing and knows no operator.
Result<Strings> split_words(std::string_view line);

}  // namespace paddock
