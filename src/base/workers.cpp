#include "base/workers.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/loop.h"

namespace paddock {
namespace asio = boost::asio;

struct Workers::Pool : asio::thread_pool {
  using asio::thread_pool::thread_pool;
};

Workers::Workers(std::size_t threads) : pool_(std::make_unique<Pool>(threads)) {}

Workers::~Workers() = default;

Task<> Workers::run_plain(std::function<void()> work) {
  AsyncCondition done;
  std::exception_ptr failure;
  asio::post(*pool_, [&, post = poster()] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    post([&done] { done.notify(); });
  });
  co_await done.wait();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace paddock
