#pragma once

// Asio 1.81 uses std::exchange without including it.
#include <utility>
// clang-format off
#include <boost/asio/awaitable.hpp>
// clang-format on

namespace paddock {

// A coroutine on the event loop. It starts when it is awaited or spawned.
template <class T = void>
using Task = boost::asio::awaitable<T>;

}  // namespace paddock
