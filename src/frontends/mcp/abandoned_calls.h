#pragma once

// A client cancels a call both when its person does and when its own time limit is up. In the
// second case the work goes on, and the model hears of it with a later result.

#include <list>

#include "base/clock.h"
#include "os/process.h"

namespace paddock::mcp {

// `reason` is the client's, and empty if it gave none or only hung up. Then all that tells a timer
// from a person is the moment: clients' limits are 30 seconds or whole minutes.
bool is_timeout(std::string_view reason, Clock::duration waited);

class AbandonedCalls {
 public:
  // The most that `take_news` adds to a result.
  static constexpr std::size_t max_news_bytes = 8000;

  struct Entry {
    std::string sandbox;  // Empty for a call that names none.
    std::string call;     // In words.
    std::optional<std::string> result;
  };

  // The caller fills in its result.
  std::shared_ptr<Entry> add(std::string sandbox, std::string call);

  [[nodiscard]] bool has_news(std::string_view sandbox) const;
  // For a later call to that sandbox. A result is told once.
  Strings take_news(std::string_view sandbox);

  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  std::list<std::shared_ptr<Entry>> entries_;
};

}  // namespace paddock::mcp
