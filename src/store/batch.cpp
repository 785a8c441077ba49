#include "store/batch.h"

#include "base/log.h"
#include "base/loop.h"
#include "base/units.h"

namespace paddock {

Task<> Batch::add(Store::Statement statement) {
  for (const auto& value : statement.parameters) {
    const auto* text = std::get_if<std::string>(&value);
    waiting_bytes_ += sizeof value + (text != nullptr ? text->size() : 0);
  }
  if (waiting_.empty()) spawn(flush_soon());
  waiting_.push_back(std::move(statement));
  if (waiting_bytes_ + writing_bytes_ > 8 * mib) co_await flush();
}

Task<> Batch::flush_soon() {
  co_await sleep_for(100ms);
  co_await flush();
}

Task<> Batch::flush() {
  if (waiting_.empty()) co_return;
  const std::size_t bytes = std::exchange(waiting_bytes_, 0);
  writing_bytes_ += bytes;
  if (auto saved = co_await store_.append(std::exchange(waiting_, {})); !saved)
    log("some history or audit entries were lost: {}", saved.error().cause);
  writing_bytes_ -= bytes;
}

Task<> Batch::settle() {
  co_await flush();
  std::ignore = co_await store_.query({"SELECT 1"});
}

}  // namespace paddock
