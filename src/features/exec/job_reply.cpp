#include "features/exec/job_reply.h"

#include "dispatch/masking.h"
#include "dispatch/result_limit.h"

namespace paddock {
namespace {

JobView with_directions(const Call& call, JobView view, bool by_offset) {
  if (!view.truncated || call.result_limit == 0) return view;
  append_words(view.note,
               by_offset
                   ? "For the rest, pass next_offset as offset."
                   : "The rest is kept: sandbox_job with action read takes a text to find, or a "
                     "stream and an offset. Without that tool, send the output to a file.");
  return view;
}

}  // namespace

JobView whole_reply(const Call& call, wire::JobReport report, std::int64_t max_bytes) {
  call.mask.apply(report);
  return with_directions(
      call, fitting_reply(call, max_bytes, std::bind_front(&whole_view, std::cref(report))), false);
}

JobView reading_reply(const Call& call, wire::JobReport report, wire::ReadJob request) {
  call.mask.apply(report);
  std::string& piece = (request.from_stderr ? report.err : report.out).head.data;
  const std::string whole_piece = piece;
  const auto with = [&](std::int64_t bytes) {
    request.max_bytes = bytes;
    if (request.offset) piece = whole_piece.substr(0, bytes);
    return reading_view(report, request);
  };
  return with_directions(call, fitting_reply(call, request.max_bytes, with),
                         request.offset.has_value());
}

}  // namespace paddock
