#include "guest/edit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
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

std::string without_space(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
  return rest;
}

Error no_match(std::string_view content, std::string_view old_text) {
  const std::string bare = without_space(old_text);
  const bool near = !bare.empty() && find(without_space(content), bare) != nowhere;
  const bool crlf = find(content, "\r\n") != nowhere && find(old_text, "\r\n") == nowhere;
  std::string remedy = "Read the file and copy the text exactly.";
  if (near && crlf) remedy = R"(The file's lines end in \r\n: write them so in old and new.)";
  if (near && !crlf) remedy = "It would match but for spaces or tabs: copy them exactly.";
  return {Code::invalid_argument, "no match for the old text", remedy};
}

Error several_matches(std::string_view content, std::string_view old_text) {
  constexpr int max_listed = 10;
  std::string lines;
  int count = 0;
  auto at = find(content, old_text);
  for (; at != nowhere && count < max_listed; at = find(content, old_text, at + 1)) {
    lines += fmt::format("{}{}", count++ == 0 ? "" : ", ",
                         1 + std::ranges::count(content.substr(0, at), '\n'));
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

}  // namespace paddock::guest
