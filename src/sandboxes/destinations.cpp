#include "sandboxes/destinations.h"

#include <algorithm>

#include "base/clock.h"

namespace paddock {

void note_dial(std::vector<Dialled>& destinations, std::string_view address,
               const Result<>& outcome) {
  constexpr std::size_t max_destinations = 200;
  Dialled latest{one_line(address, 300), "connected", "", 1, format_time(unix_ms())};
  if (!outcome) {
    latest.outcome = outcome.error().code == Code::denied ? "blocked" : "failed";
    latest.reason = one_line(outcome.error().cause, 500);
  }
  const auto same = std::ranges::find_if(destinations, [&](const Dialled& old) {
    return old.address == latest.address && old.outcome == latest.outcome;
  });
  if (same != destinations.end()) {
    latest.count += same->count;
    destinations.erase(same);
  }
  if (destinations.size() == max_destinations) destinations.pop_back();
  destinations.insert(destinations.begin(), std::move(latest));
}

}  // namespace paddock
