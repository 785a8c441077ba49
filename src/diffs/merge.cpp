#include "diffs/merge.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "diffs/libgit2.h"

namespace paddock {
namespace {

git_merge_file_input input_of(std::string_view text) {
  return {.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = text.data(), .size = text.size()};
}

// Each with its line break, if it has one.
Names lines_of(std::string_view text) {
  Names lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

}  // namespace

Result<MergedText> merge_texts(std::string_view base, std::string_view ours,
                               std::string_view theirs, const std::string& label) {
  start_libgit2();
  const std::array inputs{input_of(base), input_of(ours), input_of(theirs)};
  const git_merge_file_options options{.version = GIT_MERGE_FILE_OPTIONS_VERSION,
                                       .our_label = "local",
                                       .their_label = label.c_str()};
  git_merge_file_result result{};
  if (::git_merge_file(&result, inputs.data(), &inputs[1], &inputs[2], &options) != 0)
    return libgit2_error();
  MergedText merged{std::string(std::string_view(result.ptr, result.len)),
                    result.automergeable == 0};
  ::git_merge_file_result_free(&result);
  return merged;
}

bool is_merged_already(std::string_view base, std::string_view ours, std::string_view theirs) {
  // NOLINTNEXTLINE(readability-suspicious-call-argument): it runs backward.
  const auto undone = merge_texts(theirs, ours, base, "");
  if (!undone || undone->conflicts) return false;
  const auto again = merge_texts(base, undone->text, theirs, "");
  return again && !again->conflicts && again->text == ours;
}

bool has_conflict_marks(std::string_view text, const std::string& label) {
  return std::ranges::any_of(split(text, '\n'),
                             [end = ">>>>>>> " + label](auto line) { return trim(line) == end; });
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
