#pragma once

#include <deque>
#include <optional>
#include <string>

#include "base/result.h"

namespace paddock {

// Reads server-sent events from pieces of any size. Pure.
class EventStream {
 public:
  struct Event {
    std::string name;
    std::string data;

    bool operator==(const Event&) const = default;
  };

  explicit EventStream(std::size_t max_event_bytes) : max_event_bytes_(max_event_bytes) {}

  Result<> feed(std::string_view bytes);

  std::deque<Event> events;
  std::string last_id;
  std::int64_t retry_ms = 1000;

 private:
  void end_line();

  std::size_t max_event_bytes_;
  std::string line_;
  Event event_;
  bool after_return_ = false;
};

}  // namespace paddock
