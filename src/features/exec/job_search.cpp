#include "features/exec/job_search.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/utf8.h"
#include "dispatch/masking.h"
#include "features/exec/job_output.h"
#include "wire/masker.h"

namespace paddock {
namespace {

constexpr std::int64_t max_found_lines = 40;
constexpr int max_searched_pieces = 300;  // More than a guest keeps.

class LineFinder {
 public:
  explicit LineFinder(std::string_view wanted) : wanted_(lowercase(wanted)) {}

  void feed(std::string_view bytes) {
    for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      line_ += bytes.substr(0, end);
      end_line();
      bytes.remove_prefix(end + 1);
    }
    line_ += bytes;
    // A match in a line without end may lie across this cut.
    if (std::ssize(line_) > mib) {
      std::string rest = line_.substr(line_.size() - wanted_.size() + 1);
      end_line();
      line_ = std::move(rest);
    }
  }

  void end_line() {
    constexpr std::size_t shown_before = 100;
    constexpr std::size_t shown_bytes = 300;
    const std::string line = std::exchange(line_, {});
    const auto at = lowercase(line).find(wanted_);
    if (at == std::string::npos || ++count > max_found_lines) return;
    const std::size_t start = line.size() <= shown_bytes ? 0 : at - std::min(at, shown_before);
    found += without_partial_end(
        without_partial_start(std::string_view(line).substr(start, shown_bytes)));
    found += '\n';
  }

  std::string found;
  std::int64_t count = 0;

 private:
  std::string wanted_;
  std::string line_;
};

Task<Result<>> search_stream(Call& call, const SandboxHandle& handle, wire::ReadJob request,
                             std::int64_t total, LineFinder& finder) {
  wire::Masker masker(call.mask.values());
  for (int count = 0; count < max_searched_pieces && request.offset < total; ++count) {
    const auto report = co_await handle.ask(request, {.stop = call.stop});
    if (!report) co_return report.error();
    const wire::Excerpt& piece = request.from_stderr ? report->err : report->out;
    if (piece.head.data.empty()) break;
    finder.feed(masker.pass(piece.head.data));
    request.offset = piece.offset + std::ssize(piece.head.data);
  }
  finder.feed(masker.finish());
  finder.end_line();
  if (masker.has_masked() && finder.found.find('*') != std::string::npos) call.mask.mark_used();
  co_return Result<>();
}

}  // namespace

Task<Result<JobView>> search_job_output(Call& call, const SandboxHandle& handle,
                                        api::ReadJob args) {
  if (args.offset)
    co_return Error{Code::invalid_argument, "find searches all of the output", "Leave offset out."};
  const auto report =
      co_await handle.ask(wire::ReadJob{.id = args.job, .max_bytes = 0}, {.stop = call.stop});
  if (!report) co_return report.error();
  JobView view = whole_view({.state = report->state}, 0);
  view.running = !report->state.exit_code;
  std::int64_t count = 0;
  for (const bool is_stderr : {false, true}) {
    if (args.stream == (is_stderr ? "stdout" : "stderr")) continue;
    LineFinder finder(args.find);
    CO_RETURN_IF_ERROR(co_await search_stream(
        call, handle, {.id = args.job, .offset = 0, .from_stderr = is_stderr},
        (is_stderr ? report->err : report->out).total, finder));
    (is_stderr ? view.err : view.out) = finder.found;
    view.truncated = view.truncated || finder.count > max_found_lines;
    count += finder.count;
  }
  append_words(view.note, fmt::format("Lines with that text: {}.", count));
  if (view.truncated) append_words(view.note, "The first 40 of each stream are shown.");
  co_return view;
}

}  // namespace paddock
