#include "guest/edit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "guest/nearest_lines.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {
namespace {

constexpr auto nowhere = std::string_view::npos;

// memmem takes linear time on repetitive input, where string_view::find takes quadratic.
std::size_t find(std::string_view text, std::string_view wanted, std::size_t from = 0) {
  if (from >= text.size()) return nowhere;
  const void* found = ::memmem(&text[from], text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? nowhere : static_cast<const char*>(found) - text.data();
}

std::int64_t line_at(std::string_view content, std::size_t offset) {
  return 1 + std::ranges::count(content.substr(0, offset), '\n');
}

// The lines that match once those characters are left out of both texts.
std::optional<LineRange> match_without(std::string_view characters, std::string_view content,
                                       std::string_view old_text) {
  const auto is_left_out = [&](char c) { return characters.find(c) != nowhere; };
  std::string bare(content);
  std::string wanted(old_text);
  std::erase_if(bare, is_left_out);
  std::erase_if(wanted, is_left_out);
  const std::size_t at = wanted.empty() ? nowhere : find(bare, wanted);
  if (at == nowhere) return std::nullopt;
  const auto line_of = [&](std::size_t index) {
    std::size_t offset = 0;
    while (is_left_out(content[offset]) || index-- > 0) ++offset;
    return line_at(content, offset);
  };
  return LineRange{line_of(at), line_of(at + wanted.size() - 1)};
}

Error no_match(std::string_view content, std::string_view old_text) {
  const auto failure = [&](std::string_view how, LineRange lines, const char* remedy) {
    return Error{Code::invalid_argument,
                 fmt::format("no match for the old text; {} {}", how, show_lines(content, lines)),
                 remedy};
  };
  if (const auto lines = match_without("\r", content, old_text)) {
    return failure("only line endings differ in", *lines,
                   find(old_text, "\r\n") == nowhere
                       ? R"(The file's lines end in \r\n: write them so in old and new.)"
                       : R"(Write each line's end as it is shown, in old and new.)");
  }
  if (const auto lines = match_without(" \t\r\n", content, old_text))
    return failure("only whitespace differs in", *lines, "Copy its spaces or tabs exactly.");
  if (const auto lines = nearest_lines(content, old_text))
    return failure("the nearest is", *lines, "Copy the text exactly.");
  return {Code::invalid_argument, "no match for the old text, and no line is like it",
          "Check the path, or search for the text."};
}

Error several_matches(std::string_view content, std::string_view old_text) {
  constexpr int max_listed = 10;
  std::string lines;
  int count = 0;
  auto at = find(content, old_text);
  for (; at != nowhere && count < max_listed; at = find(content, old_text, at + 1)) {
    lines += fmt::format("{}{}", count++ == 0 ? "" : ", ", line_at(content, at));
  }
  return {Code::invalid_argument,
          fmt::format("the old text matches {}{} places, at lines {}",
                      at == nowhere ? "" : "more than ", count, lines),
          "Include more of the lines around it, or set all to replace every one."};
}

}  // namespace

Result<Edited> replace_text(std::string_view content, std::string_view old_text,
                            std::string_view new_text, bool all) {
  if (old_text.empty()) {
    return Error{Code::invalid_argument, "the old text is empty", "Give the text to replace."};
  }
  auto at = find(content, old_text);
  if (at == nowhere) return no_match(content, old_text);
  if (!all && find(content, old_text, at + 1) != nowhere) return several_matches(content, old_text);

  Edited edited;
  for (; at != nowhere; at = find(content, old_text)) {
    edited.content.append(content.substr(0, at)).append(new_text);
    content.remove_prefix(at + old_text.size());
    ++edited.replacements;
    if (std::ssize(edited.content) > 2 * wire::max_file_bytes) {
      return Error{Code::too_large,
                   "the result would be over " + format_size(2 * wire::max_file_bytes),
                   "Use sed in a command."};
    }
  }
  edited.content += content;
  return edited;
}

Result<Edited> apply_edits(std::string content, const std::vector<wire::Edit>& edits) {
  Edited all{std::move(content)};
  for (std::size_t done = 0; done < edits.size(); ++done) {
    const wire::Edit& edit = edits[done];
    auto edited = replace_text(all.content, edit.old_text.data, edit.new_text.data, edit.all);
    if (!edited && edits.size() == 1) return edited;
    if (!edited) {
      return edited.error().during(
          fmt::format("nothing was changed, because edit {} of {} failed", done + 1, edits.size()));
    }
    all = {std::move(edited->content), all.replacements + edited->replacements};
  }
  return all;
}

}  // namespace paddock::guest
