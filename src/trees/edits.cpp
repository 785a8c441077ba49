#include "trees/edits.h"

#include <algorithm>

namespace paddock {
namespace {

// The search takes this many passes over the lines at most. Beyond it, all is simply replaced.
constexpr int max_edits = 1000;

// After d edits, reach[d][i] is how far into `a` a path with i insertions has come.
using Reach = std::vector<std::vector<int>>;

bool by_insertion(const std::vector<int>& last, std::size_t i) {
  return i == last.size() || (i > 0 && last[i] < last[i - 1]);
}

std::vector<Edit> trace_back(const Reach& reach, std::size_t i, Lines a, Lines b) {
  std::vector<Edit> edits;
  auto x = std::ssize(a);
  auto y = std::ssize(b);
  for (std::size_t d = reach.size() - 1; d > 0; --d) {
    const bool inserted = by_insertion(reach[d - 1], i);
    const int start = inserted ? reach[d - 1][--i] : reach[d - 1][i] + 1;
    for (; x > start; --y) edits.push_back({' ', a[--x]});
    edits.push_back(inserted ? Edit{'+', b[--y]} : Edit{'-', a[--x]});
  }
  while (x > 0) edits.push_back({' ', a[--x]});
  std::ranges::reverse(edits);
  return edits;
}

}  // namespace

Names lines_of(std::string_view text) {
  Names lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// Myers' algorithm.
std::vector<Edit> edit_script(Lines a, Lines b) {
  Reach reach;
  for (int d = 0; d <= max_edits; ++d) {
    reach.emplace_back();
    for (int i = 0; i <= d; ++i) {
      int x = 0;
      if (d > 0) x = by_insertion(reach[d - 1], i) ? reach[d - 1][i - 1] : reach[d - 1][i] + 1;
      int y = x - d + (2 * i);
      for (; x < std::ssize(a) && y < std::ssize(b) && a[x] == b[y]; ++y) ++x;
      reach[d].push_back(x);
      if (x == std::ssize(a) && y == std::ssize(b)) return trace_back(reach, i, a, b);
    }
  }
  std::vector<Edit> edits;
  for (const auto line : a) edits.push_back({'-', line});
  for (const auto line : b) edits.push_back({'+', line});
  return edits;
}

}  // namespace paddock
