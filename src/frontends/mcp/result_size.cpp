#include "frontends/mcp/result_size.h"

#include <fmt/core.h>

#include "base/largest_fitting.h"
#include "base/utf8.h"

namespace paddock::mcp {
namespace {

constexpr std::int64_t shortest_cut_text = 600;
constexpr auto cut_note =
    "This result was cut to fit. For the rest, ask for less at a time, or write it to a file in "
    "the sandbox and read that in parts.";

json::value cut(const json::value& value, std::int64_t text_bytes, std::int64_t items) {
  if (value.is_string()) return json::string(fit_text(string_of(value), text_bytes));
  if (const auto* array = value.if_array()) {
    json::array kept;
    for (const auto& item : *array) {
      if (std::ssize(kept) == items) break;
      kept.push_back(cut(item, text_bytes, items));
    }
    return kept;
  }
  if (!value.is_object()) return value;
  json::object kept;
  for (const auto& entry : value.get_object())
    kept[entry.key()] = cut(entry.value(), text_bytes, items);
  return kept;
}

}  // namespace

std::string fit_text(std::string_view text, std::size_t limit) {
  constexpr std::string_view mark = "\n[the middle was omitted]\n";
  if (text.size() <= limit) return std::string(text);
  const std::size_t half = (limit - std::min(limit, mark.size())) / 2;
  return fmt::format("{}{}{}", without_partial_end(text.substr(0, half)), mark,
                     without_partial_start(text.substr(text.size() - half)));
}

void fit_object(json::object& result, std::size_t limit) {
  if (to_text(result).size() <= limit) return;
  const std::string note = text_in(result, "note");
  result["note"] = note + (note.empty() ? "" : " ") + cut_note;
  result["truncated"] = true;

  const json::value whole = std::move(result);
  const auto fits = [&](std::int64_t text_bytes, std::int64_t items) {
    return to_text(cut(whole, text_bytes, items)).size() <= limit;
  };
  const auto most = static_cast<std::int64_t>(limit);
  const std::int64_t items = largest_fitting(1, most, std::bind_front(fits, shortest_cut_text));
  const std::int64_t text_bytes = largest_fitting(
      shortest_cut_text, most, [&](std::int64_t tried) { return fits(tried, items); });
  result = cut(whole, text_bytes, items).as_object();
  // It would lead past what was left out.
  if (items < most) result.erase("next_cursor");
}

}  // namespace paddock::mcp
