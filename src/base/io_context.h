#pragma once

// For the few files that wrap Asio. The rest of the code sees only loop.h.

#include "base/task.h"
// clang-format off
#include <boost/asio/io_context.hpp>
// clang-format on

namespace paddock {

boost::asio::io_context& io_context();

}  // namespace paddock
