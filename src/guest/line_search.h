#pragma once

#include "base/clock.h"
#include "base/fd.h"
#include "guest/regex.h"
#include "wire/search_protocol.h"

namespace paddock::guest {

// Collects what a search finds, until it has as much as was asked for or its time is up.
class Findings {
 public:
  explicit Findings(const wire::SearchFiles& request) : request_(request) {}

  // False if there is no room for it.
  bool add(wire::Found found);
  // The lines of a text file that match, with those around them.
  Result<> add_matches(const Regex& regex, const Fd& file, const std::string& path);
  [[nodiscard]] bool is_over();

  wire::SearchFiles::Reply reply;

 private:
  struct Place;
  Result<> take_line(const Regex& regex, Place& place, std::string_view line);
  [[nodiscard]] wire::FoundLine excerpt(std::string_view line, std::size_t match) const;

  const wire::SearchFiles& request_;
  Deadline deadline_ = after(std::chrono::seconds(wire::search_seconds));
  std::size_t bytes_ = 0;
};

}  // namespace paddock::guest
