#include "dispatch/masking.h"

#include "api/mask_notes.h"
#include "api/secrets.h"
#include "wire/masker.h"

namespace paddock {
namespace {

void each_row_of_stars(std::string_view text, const std::function<void(std::size_t)>& take_length) {
  for (auto start = text.find('*'); start != std::string_view::npos;) {
    const auto end = std::min(text.find_first_not_of('*', start), text.size());
    take_length(end - start);
    start = text.find('*', end);
  }
}

bool looks_masked(const json::value& value, const Strings& values) {
  const auto in = [&](const json::value& item) { return looks_masked(item, values); };
  if (const auto* object = value.if_object())
    return std::ranges::any_of(*object, [&](const auto& entry) { return in(entry.value()); });
  if (const auto* array = value.if_array()) return std::ranges::any_of(*array, in);
  bool found = false;
  each_row_of_stars(string_of(value), [&](std::size_t length) {
    found = found || std::ranges::count(values, length, &std::string::size) > 0;
  });
  return found;
}

void add_note(Result<json::value>& outcome, std::string_view note) {
  std::string text = outcome ? text_in(*outcome, "note") : outcome.error().remedy;
  append_words(text, note);
  if (outcome) {
    outcome->as_object()["note"] = text;
  } else {
    outcome.error().remedy = text;
  }
}

// Nothing is held back, since that would tell a caller whether a guess begins a secret. So of a
// value that lies across events only the last part is masked. One that a job has leased, its guest
// masks whole.
struct Streams {
  wire::EventSink sink;
  ReplyMask& mask;
  StringMap sent;  // The end of each stream so far.

  Task<> pass(wire::Event event) {
    const bool is_output = event.kind == "stdout" || event.kind == "stderr";
    if (const Strings values = is_output ? mask.values() : Strings(); !values.empty()) {
      std::string& before = sent[event.kind];
      std::string text = before + event.bytes.data;
      const std::size_t start = before.size();
      const std::size_t longest = std::ranges::max(values, {}, &std::string::size).size();
      before = text.substr(text.size() - std::min(text.size(), longest));
      if (wire::mask(text, values)) mask.mark_used();
      event.bytes.data = text.substr(start);
    }
    co_await sink(std::move(event));
  }
};

}  // namespace

Strings ReplyMask::values() const {
  Strings all;
  for (const auto& source : sources_) std::ranges::move(source(), std::back_inserter(all));
  return all;
}

void ReplyMask::add_single_lines() {
  Strings forms;
  for (const auto& value : values()) {
    for (const auto line : split(value, '\n')) {
      if (trim(line).size() < min_secret_bytes) continue;
      const std::string quoted = to_text(encode(forms.emplace_back(trim(line))));
      forms.push_back(quoted.substr(1, quoted.size() - 2));
    }
  }
  add([forms = std::move(forms)] { return forms; });
}

std::int64_t ReplyMask::margin() const {
  std::int64_t longest = 0;
  for (const auto& value : values()) longest = std::max(longest, std::ssize(value));
  return longest;
}

void ReplyMask::apply(std::string& text) {
  if (!text.empty() && wire::mask(text, values())) used_ = true;
}

void ReplyMask::apply(json::value& value) {
  const Strings all = values();
  const std::function<void(json::value&)> visit = [&](json::value& item) {
    if (auto* object = item.if_object()) {
      for (auto& entry : *object) visit(entry.value());
    } else if (auto* array = item.if_array()) {
      std::ranges::for_each(*array, visit);
    } else if (std::string text(string_of(item)); wire::mask(text, all)) {
      item = text;
      used_ = true;
    }
  };
  if (!all.empty()) visit(value);
}

void ReplyMask::apply(wire::JobReport& report) {
  used_ = used_ || report.state.masked;
  const Strings all = values();  // Once, since each is unsealed for it.
  for (wire::Excerpt* excerpt : {&report.out, &report.err}) {
    used_ |= wire::mask(excerpt->head.data, all);
    used_ |= wire::mask(excerpt->tail.data, all);
  }
  for (auto& note : report.state.notes) used_ |= wire::mask(note, all);
}

bool overwrites_with_stars(std::string_view file, std::string_view content, const Strings& values) {
  return std::ranges::any_of(values, [&](const std::string& value) {
    std::string masked(file);
    if (!wire::mask(masked, {value})) return false;
    // The file may have long rows of its own, even right beside the value.
    const auto stars_in_long_rows = [&](std::string_view text) {
      std::size_t stars = 0;
      each_row_of_stars(text,
                        [&](std::size_t length) { stars += length >= value.size() ? length : 0; });
      return stars;
    };
    const auto rows_as_long = [&](std::string_view text) {
      std::size_t rows = 0;
      each_row_of_stars(text, [&](std::size_t length) { rows += length == value.size() ? 1 : 0; });
      return rows;
    };
    const bool is_gone = content.find(value) == std::string_view::npos;
    return stars_in_long_rows(content) > stars_in_long_rows(file) ||
           (is_gone && rows_as_long(content) > rows_as_long(file));
  });
}

Task<Result<json::value>> run_masked(const Operation& operation, const Handler& handler, Call& call,
                                     json::value arguments) {
  const Strings values = operation.info.effect == Effect::reads ? Strings() : call.mask.values();
  const bool has_stars = !values.empty() && looks_masked(arguments, values);
  Streams streams{call.on_event, call.mask};
  if (call.on_event) call.on_event = std::bind_front(&Streams::pass, &streams);

  auto outcome = co_await handler(call, std::move(arguments));
  if (!outcome) call.mask.apply(outcome.error().cause);
  if (call.mask.used()) add_note(outcome, masked_note);
  if (call.mask.used() && outcome) outcome->as_object()["masked"] = true;
  if (has_stars && (outcome || outcome.error().code != Code::conflict))
    add_note(outcome, stars_note);
  co_return outcome;
}

}  // namespace paddock
