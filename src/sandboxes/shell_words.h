#pragma once

#include "base/process.h"

namespace paddock {

// As a shell would, but it expands nothing and knows no operator.
Result<Strings> split_words(std::string_view line);

}  // namespace paddock
