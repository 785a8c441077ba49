#include "features/exec/job_output.h"

#include <fmt/core.h>

#include "base/utf8.h"

namespace paddock {
namespace {

void add_note(JobView& view, std::string_view note) { append_words(view.note, note); }

JobView bare_view(const wire::JobState& state) {
  JobView view{.exit_code = state.exit_code,
               .duration_ms = state.duration_ms,
               .job = state.id,
               .timed_out = state.timed_out,
               .pid = state.exit_code ? std::nullopt : state.pid,
               .signal = state.signal};
  for (const auto& note : state.notes) {
    add_note(view, note.ends_with('.') ? note : note + ".");
  }
  if (state.killed) add_note(view, "The job was killed on request.");
  return view;
}

// The rest of the last character may be yet to come.
std::string_view settled(std::string_view bytes, bool more) {
  return more ? without_partial_end(bytes) : bytes;
}

bool is_whole(const wire::Excerpt& excerpt, std::int64_t max_bytes) {
  return excerpt.skipped == 0 &&
         std::ssize(excerpt.head.data) + std::ssize(excerpt.tail.data) <= max_bytes;
}

std::string join_ends(const wire::Excerpt& excerpt, std::int64_t max_bytes, bool running) {
  const std::string both = excerpt.head.data + excerpt.tail.data;
  if (is_whole(excerpt, max_bytes)) return std::string(settled(both, running));

  // The mark counts toward the limit.
  const auto mark = [](std::int64_t bytes) { return fmt::format("\n[{} bytes omitted]\n", bytes); };
  const auto half = std::max<std::int64_t>(0, max_bytes - std::ssize(mark(excerpt.total))) / 2;
  const auto head = without_partial_end(
      std::string_view(excerpt.skipped == 0 ? both : excerpt.head.data).substr(0, half));
  std::string_view tail = excerpt.skipped == 0 ? both : excerpt.tail.data;
  tail = without_partial_start(tail.substr(tail.size() - std::min(std::ssize(tail), half)));
  return fmt::format("{}{}{}", head, mark(excerpt.total - std::ssize(head) - std::ssize(tail)),
                     settled(tail, running));
}

}  // namespace

JobView whole_view(const wire::JobReport& report, std::int64_t max_bytes) {
  JobView view = bare_view(report.state);
  const bool running = !report.state.exit_code;
  view.out = join_ends(report.out, max_bytes, running);
  view.err = join_ends(report.err, max_bytes, running);
  view.truncated = !is_whole(report.out, max_bytes) || !is_whole(report.err, max_bytes);
  return view;
}

JobView reading_view(const wire::JobReport& report, const wire::ReadJob& request) {
  const wire::Excerpt& excerpt = request.from_stderr ? report.err : report.out;
  const bool running = !report.state.exit_code;
  JobView view = request.offset ? bare_view(report.state) : whole_view(report, request.max_bytes);
  view.running = running;

  if (!request.offset) {
    const std::string& last = excerpt.tail.data.empty() ? excerpt.head.data : excerpt.tail.data;
    view.next_offset = excerpt.total - (std::ssize(last) - std::ssize(settled(last, running)));
    return view;
  }
  view.truncated = excerpt.offset + std::ssize(excerpt.head.data) < excerpt.total;
  const auto text = settled(excerpt.head.data, running || view.truncated);
  (request.from_stderr ? view.err : view.out) = text;
  // Bytes before a gap will never be completed, and must not stall the reader.
  const bool stuck = text.empty() && view.truncated;
  view.next_offset = excerpt.offset + (stuck ? std::ssize(excerpt.head.data) : std::ssize(text));
  if (excerpt.offset > *request.offset) {
    add_note(view, fmt::format("The {} bytes before this are no longer kept.",
                               excerpt.offset - *request.offset));
  }
  return view;
}

}  // namespace paddock
