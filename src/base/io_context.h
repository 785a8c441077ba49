#pragma once

// For the few files that wrap Asio. The rest of the code sees only loop.h.

#include "base/task.h"
// clang-format off
// Asio 1.81 uses std::exchange without including it.
#include <boost/asio/io_context.hpp>
// clang-format on

namespace paddock {

boost::asio::io_context& io_context();

// Awaits an operation of Asio's, and gives its error. `Begin` is called with the completion
// handler.
template <class Begin>
class AsioOperation : public std::suspend_always {
 public:
  explicit AsioOperation(Begin begin) : begin_(std::move(begin)) {}

  void await_suspend(std::coroutine_handle<> task) {
    begin_([this, task](boost::system::error_code failure) {
      failure_ = failure;
      task.resume();
    });
  }
  boost::system::error_code await_resume() const { return failure_; }

 private:
  Begin begin_;
  boost::system::error_code failure_;
};

}  // namespace paddock
