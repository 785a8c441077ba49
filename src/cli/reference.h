#pragma once

#include <string>

namespace paddock::cli {

// docs/reference.md: every tool and route, from the catalogue.
std::string reference_page();

}  // namespace paddock::cli
