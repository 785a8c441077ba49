#include "guest/line_search.h"

#include <deque>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::guest {
namespace {

constexpr std::size_t max_found_bytes = mib;
// A longer line is searched in pieces of this size.
constexpr std::size_t max_searched_line_bytes = 16 * mib;

// About what it takes in a message.
std::size_t weight_of(const wire::FoundLine& line) { return line.text.data.size() + 100; }

}  // namespace

// How far one file has been read.
struct Findings::Place {
  const std::string& path;
  std::size_t first_found = 0;  // The index of this file's first match in the reply.
  std::int64_t number = 1;
  std::deque<wire::FoundLine> recent;
};

bool Findings::add(wire::Found found) {
  reply.more = reply.more || std::ssize(reply.found) == request_.limit || bytes_ > max_found_bytes;
  if (reply.more) return false;
  bytes_ += found.path.size() + weight_of(found.line);
  for (const auto& line : found.before) bytes_ += weight_of(line);
  reply.found.push_back(std::move(found));
  return true;
}

bool Findings::is_over() {
  reply.timed_out = !reply.more && Clock::now() > deadline_;
  return reply.more || reply.timed_out;
}

wire::FoundLine Findings::excerpt(std::string_view line, std::size_t match) const {
  const std::int64_t size = std::ssize(line);
  const std::int64_t from =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(match) - (wire::shown_line_bytes / 3), 0,
                               std::max<std::int64_t>(size - wire::shown_line_bytes, 0));
  const std::int64_t to = std::min(size, from + wire::shown_line_bytes);
  const std::int64_t start = std::max<std::int64_t>(from - request_.margin, 0);
  return {{std::string(line.substr(start, to - start + request_.margin))},
          from - start,
          to - start,
          from > 0,
          to < size};
}

Result<> Findings::take_line(const Regex& regex, Place& place, std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (place.number == 1) line = without_byte_order_mark(line);
  const auto match = regex.find(line);
  if (!match) return match.error().during(place.path + ":" + std::to_string(place.number));
  if (*match) {
    add({place.path,
         place.number,
         excerpt(line, **match),
         {place.recent.begin(), place.recent.end()}});
    place.recent.clear();
    return {};
  }
  if (request_.context == 0) return {};
  // Each line is given once, with the first match that it is near.
  if (reply.found.size() > place.first_found &&
      place.number - reply.found.back().number <= request_.context) {
    bytes_ += weight_of(reply.found.back().after.emplace_back(excerpt(line, 0)));
    return {};
  }
  if (std::ssize(place.recent) == request_.context) place.recent.pop_front();
  place.recent.push_back(excerpt(line, 0));
  return {};
}

Result<> Findings::add_matches(const Regex& regex, const Fd& file, const std::string& path) {
  constexpr std::size_t piece_bytes = 256 * kib;
  Place place{path, reply.found.size()};
  std::string unread;
  for (bool is_first = true, at_end = false; !at_end && !is_over(); is_first = false) {
    const auto piece = read_up_to(file.get(), piece_bytes, path);
    if (!piece || (is_first && piece->find('\0') != std::string::npos)) {
      ++(piece ? reply.binary : reply.unreadable);
      return {};
    }
    reply.searched += is_first ? 1 : 0;
    at_end = piece->size() < piece_bytes;
    std::size_t end = unread.size();
    std::size_t start = 0;
    unread += *piece;
    for (; !reply.more && (end = unread.find('\n', end)) != std::string::npos; start = ++end) {
      RETURN_IF_ERROR(take_line(regex, place, std::string_view(unread).substr(start, end - start)));
      ++place.number;
    }
    unread.erase(0, start);
    if (!reply.more && !unread.empty() && (at_end || unread.size() >= max_searched_line_bytes))
      RETURN_IF_ERROR(take_line(regex, place, std::exchange(unread, {})));
  }
  return {};
}

}  // namespace paddock::guest
