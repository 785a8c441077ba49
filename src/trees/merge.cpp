#include "trees/merge.h"

#include <algorithm>
#include <optional>

#include "trees/edits.h"

namespace paddock {
namespace {

// A changed text, and for each line of the base that it keeps, where that now stands.
struct Side {
  Names lines;
  std::vector<std::optional<std::size_t>> place;
  std::size_t next = 0;

  Side(const Names& base, std::string_view text) : lines(lines_of(text)) {
    std::size_t at = 0;
    for (const Edit& edit : edit_script(base, lines)) {
      if (edit.sign == '-') place.emplace_back();
      if (edit.sign == ' ') place.emplace_back(at);
      if (edit.sign != '-') ++at;
    }
    place.emplace_back(lines.size());
  }

  // Its lines before the one that stands for the base's line `kept`, which is passed over too.
  std::string take_until(std::size_t kept) {
    std::string text;
    for (; next < place[kept]; ++next) text += lines[next];
    ++next;
    return text;
  }
};

std::string as_lines(std::string text) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace

std::string conflict_end(std::string_view label) { return ">>>>>>> " + std::string(label) + "\n"; }

MergedText merge_texts(std::string_view base, std::string_view ours, std::string_view theirs,
                       std::string_view label) {
  const Names original = lines_of(base);
  Side local(original, ours);
  Side remote(original, theirs);
  MergedText merged;
  std::string before;
  for (std::size_t line = 0; line <= original.size(); ++line) {
    if (!local.place[line] || !remote.place[line]) {
      before += original[line];
      continue;
    }
    const std::string mine = local.take_until(line);
    const std::string yours = remote.take_until(line);
    if (mine == before || yours == before || mine == yours) {
      merged.text += mine == before ? yours : mine;
    } else {
      merged.conflicts = true;
      merged.text.append("<<<<<<< local\n").append(as_lines(mine)).append("=======\n");
      merged.text.append(as_lines(yours)).append(conflict_end(label));
    }
    before.clear();
    if (line < original.size()) merged.text += original[line];
  }
  return merged;
}

double similarity(std::string_view a, std::string_view b) {
  Names first = lines_of(a);
  Names second = lines_of(b);
  std::ranges::sort(first);
  std::ranges::sort(second);
  Names shared;
  std::ranges::set_intersection(first, second, std::back_inserter(shared));
  return static_cast<double>(join(shared, "").size()) /
         static_cast<double>(std::max<std::size_t>({a.size(), b.size(), 1}));
}

}  // namespace paddock
