#include "features/files/file_search_handlers.h"

#include <fmt/core.h>

#include <filesystem>

#include "api/file_search.h"
#include "base/utf8.h"
#include "dispatch/masking.h"
#include "dispatch/result_limit.h"
#include "features/files/guest_files.h"
#include "wire/masker.h"
#include "wire/search_protocol.h"

namespace paddock {
namespace {

class LineShower {
 public:
  explicit LineShower(ReplyMask& mask) : mask_(mask) {}

  [[nodiscard]] std::string operator()(wire::FoundLine line) const {
    const auto shown = [&] {
      return line.text.data.substr(
          std::min(line.from, std::ssize(line.text.data)),
          std::clamp<std::int64_t>(line.to - line.from, 0, wire::shown_line_bytes));
    };
    const std::string clear = shown();
    wire::mask(line.text.data, secrets_);
    const std::string masked = shown();
    if (masked != clear) mask_.mark_used();
    std::string_view text = masked;
    if (line.starts_earlier) text = without_partial_start(text);
    if (line.goes_on) text = without_partial_end(text);
    return fmt::format("{}{}{}", line.starts_earlier ? "…" : "", text, line.goes_on ? "…" : "");
  }

  [[nodiscard]] Strings operator()(const std::vector<wire::FoundLine>& lines) const {
    Strings texts;
    for (const auto& line : lines) texts.push_back((*this)(line));
    return texts;
  }

 private:
  ReplyMask& mask_;
  Strings secrets_ = mask_.values();
};

std::string search_note(const wire::SearchFiles::Reply& outcome, bool has_pattern, bool is_cut) {
  std::string note;
  if (is_cut) note = "There are more. Narrow the search, or raise limit.";
  if (outcome.timed_out)
    note = "The search stopped after 30 seconds. Give a glob or a narrower path.";
  if (outcome.unreadable > 0)
    append_words(note, fmt::format("{} files or folders could not be read.", outcome.unreadable));
  if (!outcome.found.empty()) return note;
  append_words(note, has_pattern
                         ? fmt::format("Text files that were searched: {}.", outcome.searched)
                         : "No file matches.");
  if (outcome.binary > 0)
    append_words(note, fmt::format("Binary or UTF-16 files that were not: {}.", outcome.binary));
  if (outcome.ignored > 0)
    append_words(note, "With include_ignored, what git ignores is searched too.");
  return note;
}

class FileSearchHandlers {
 public:
  explicit FileSearchHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::SearchFiles::Reply>> run(Call& call, api::SearchFiles args) const {
    if (args.pattern.empty() && args.glob.empty())
      co_return Error{Code::invalid_argument, "there is nothing to search for",
                      "Give a pattern to find text, or a glob to find files."};
    // Results begin with the path as it was given, so that other tools take them as they are.
    const std::filesystem::path given = args.path == "." ? "" : args.path;
    const auto place = co_await enter_at(sandboxes_, call, args);
    if (!place) co_return place.error();
    const std::string top = (std::filesystem::path(args.path) / "").lexically_normal();
    if (args.glob.starts_with(top)) args.glob.erase(0, top.size() - 1);

    call.mask.add_single_lines();
    const wire::SearchFiles request{args.path,        args.pattern,         args.glob,
                                    args.ignore_case, args.include_ignored, args.context,
                                    args.limit,       call.mask.margin()};
    const auto outcome = co_await ask(*place, request, {.stop = call.stop});
    if (!outcome) co_return outcome.error();

    const LineShower show(call.mask);
    std::vector<api::SearchMatch> matches;
    Strings files;
    std::size_t room = room_for_result(call);
    for (const wire::Found& found : outcome->found) {
      const std::string path = found.path.empty() ? given : given / found.path;
      api::SearchMatch match{path, found.number, show(found.line), show(found.before),
                             show(found.after)};
      const std::size_t size =
          1 + to_text(args.pattern.empty() ? encode(path) : encode(match)).size();
      if (size > room && !files.empty()) break;
      room -= std::min(room, size);
      files.push_back(path);
      matches.push_back(std::move(match));
    }
    const bool is_cut = outcome->more || files.size() < outcome->found.size();
    api::SearchFiles::Reply reply{.truncated = is_cut || outcome->timed_out,
                                  .note = search_note(*outcome, !args.pattern.empty(), is_cut)};
    if (args.pattern.empty()) reply.files = std::move(files);
    if (!args.pattern.empty()) reply.matches = std::move(matches);
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_file_search_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::FileSearchOperations{}, FileSearchHandlers(sandboxes));
}

}  // namespace paddock
