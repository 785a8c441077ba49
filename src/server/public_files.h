#pragma once

// The files that are built into the program, and need no key: the console, and the agents' skill.

#include "net/http_server.h"

namespace paddock {

std::optional<http::Response> public_file(std::string_view path);

}  // namespace paddock
