#include "guest/nearest_lines.h"

#include <fmt/core.h>

#include <deque>

#include "base/fields.h"
#include "base/text.h"

namespace paddock::guest {
namespace {

constexpr std::size_t max_shown_bytes = 2500;
constexpr unsigned trigram_bits = 20;

// With its line break.
std::string_view take_first_line(std::string_view& text) {
  const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

// Gives a hash of each run of three bytes.
template <class Take>
void each_trigram(std::string_view line, Take take) {
  std::uint32_t run = 0;
  for (std::size_t count = 0; const char c : trim(line)) {
    run = ((run << 8U) | static_cast<unsigned char>(c)) & 0xff'ffffU;
    if (++count >= 3) take((run * 0x9e37'79b1U) >> (32 - trigram_bits));
  }
}

}  // namespace

std::optional<LineRange> nearest_lines(std::string_view content, std::string_view wanted) {
  // For each trigram: how many more of it the wanted text has than the lines in the window.
  std::vector<std::int32_t> lacking(1U << trigram_bits);
  std::int64_t wanted_count = 0;
  std::size_t height = 0;
  for (wanted = trim(wanted); !wanted.empty(); ++height) {
    each_trigram(take_first_line(wanted), [&](std::uint32_t trigram) {
      ++lacking[trigram];
      ++wanted_count;
    });
  }

  std::deque<std::string_view> window;
  std::int64_t common = 0;
  std::int64_t count = 0;
  double best = 0.3;  // Nothing less counts as near.
  std::optional<LineRange> nearest;
  for (std::int64_t number = 1; wanted_count > 0 && !content.empty(); ++number) {
    each_trigram(window.emplace_back(take_first_line(content)), [&](std::uint32_t trigram) {
      common += lacking[trigram]-- > 0 ? 1 : 0;
      ++count;
    });
    if (window.size() > height) {
      each_trigram(window.front(), [&](std::uint32_t trigram) {
        common -= ++lacking[trigram] > 0 ? 1 : 0;
        --count;
      });
      window.pop_front();
    }
    // The wanted text may be a small part of a long line, so what else is there counts little.
    const double likeness =
        static_cast<double>(common) /
        (static_cast<double>(wanted_count) + (static_cast<double>(count - common) / 4));
    if (likeness <= best) continue;
    best = likeness;
    nearest = {number + 1 - std::ssize(window), number};
  }
  return nearest;
}

std::string show_lines(std::string_view content, LineRange lines) {
  std::string shown;
  std::int64_t number = 1;
  for (; number <= lines.last && !content.empty(); ++number) {
    const auto line = take_first_line(content);
    if (number < lines.first) continue;
    if (line.size() > max_shown_bytes ||
        to_text(encode(shown + std::string(line))).size() > max_shown_bytes)
      break;
    shown += line;
  }
  const std::string place = lines.first == lines.last
                                ? fmt::format("line {}", lines.first)
                                : fmt::format("lines {} to {}", lines.first, lines.last);
  if (shown.empty()) return place + ", which is too long to show";
  return fmt::format("{}{} {}", place, number > lines.last ? ":" : ", which begin",
                     to_text(encode(shown)));
}

}  // namespace paddock::guest
