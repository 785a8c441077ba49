#include "features/files/file_reading_handlers.h"

#include "api/file_reading.h"
#include "base/utf8.h"
#include "crypto/base64.h"
#include "dispatch/result_limit.h"
#include "features/files/file_content.h"
#include "features/files/guest_files.h"
#include "features/files/pictures.h"
#include "wire/file_protocol.h"
#include "wire/masker.h"

namespace paddock {
namespace {

// Takes up to `count` whole lines off the text, and gives how many.
std::int64_t skip_lines(std::string_view& text, std::int64_t count) {
  std::int64_t skipped = 0;
  for (; skipped < count && text.find('\n') != std::string_view::npos; ++skipped)
    text.remove_prefix(text.find('\n') + 1);
  return skipped;
}

// Bytes from `offset` on.
struct Piece {
  std::string bytes;
  std::string unmasked;  // For counting lines, since a secret may have several.
  std::int64_t file_size = 0;
  bool more = false;
};

Task<Result<api::ReadFile::Reply>> picture_reply(const api::ReadFile& args, const Workplace& place,
                                                 std::string type) {
  const auto file =
      co_await ask(place, wire::ReadFile{.path = args.path, .max_bytes = max_picture_bytes});
  if (!file) co_return file.error();
  if (file->more) {
    co_return Error{
        Code::too_large,
        fmt::format("the picture {} is over {}", args.path, format_size(max_picture_bytes)),
        "Scale it down, or read it with the encoding base64."};
  }
  co_return api::ReadFile::Reply{.content = to_base64(file->content.data),
                                 .size = file->size,
                                 .encoding = "base64",
                                 .mime_type = std::move(type)};
}

Task<Result<std::int64_t>> offset_of_first_line(const api::ReadFile& args, const Call& call,
                                                const Workplace& place) {
  const std::int64_t first = args.start_line.value_or(1);
  std::int64_t line = 1;
  std::int64_t at = 0;
  while (line < first) {
    const auto file = co_await ask(place, wire::ReadFile{args.path, at, mib}, {.stop = call.stop});
    if (!file) co_return file.error();
    std::string_view rest = file->content.data;
    line += skip_lines(rest, first - line);
    if (!file->more && (line < first || rest.empty())) {
      co_return Error{
          Code::invalid_argument,
          fmt::format("{} has only {} lines", args.path, rest.empty() ? line - 1 : line),
          "Give a lower start_line."};
    }
    at += std::ssize(file->content.data) - (line == first ? std::ssize(rest) : 0);
  }
  co_return at;
}

Task<Result<Piece>> read_masked(const api::ReadFile& args, const Call& call,
                                const Workplace& place) {
  const Strings secrets = args.in_base64() ? Strings() : call.mask.values();
  const std::int64_t margin = call.mask.margin();
  const std::int64_t before = std::min(args.offset, margin);
  const std::int64_t wanted = args.length.value_or(wire::max_excerpt_bytes);
  auto file = co_await ask(
      place, wire::ReadFile{args.path, args.offset - before, before + wanted + margin});
  if (!file) co_return file.error();

  const auto part_of = [&](std::string_view all) {
    return all.substr(std::min(before, std::ssize(all)), wanted);
  };
  std::string masked = file->content.data;
  wire::mask(masked, secrets);
  co_return Piece{std::string(part_of(masked)), std::string(part_of(file->content.data)),
                  file->size, file->more || std::ssize(masked) > before + wanted};
}

// With the first `count` bytes of `text`, which lies in the piece.
api::ReadFile::Reply reply_with(const api::ReadFile& args, const Piece& piece,
                                std::string_view text, std::int64_t count) {
  std::string_view shown = text.substr(0, count);
  if (shown.size() < text.size() && !args.in_base64()) shown = without_partial_end(shown);
  const bool more = piece.more || shown.end() != std::string_view(piece.bytes).end();
  if (more && args.by_lines() && shown.find('\n') != std::string_view::npos)
    shown = shown.substr(0, shown.rfind('\n') + 1);

  api::ReadFile::Reply reply{.content = args.in_base64() ? to_base64(shown) : std::string(shown),
                             .size = piece.file_size,
                             .encoding = args.in_base64() ? "base64" : "utf-8",
                             .truncated = more};
  if (more)
    reply.next_offset = args.offset + (shown.data() - piece.bytes.data()) + std::ssize(shown);
  const auto lines =
      std::string_view(piece.unmasked).substr(shown.data() - piece.bytes.data(), shown.size());
  if (more && args.by_lines() && lines.ends_with('\n'))
    reply.next_line = args.start_line.value_or(1) + std::ranges::count(lines, '\n');
  return reply;
}

class FileReadingHandlers {
 public:
  explicit FileReadingHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::ReadFile::Reply>> run(Call& call, api::ReadFile args) const {
    const auto start = Clock::now();
    auto reply = co_await read(args, call);
    if (reply) reply->duration_ms = milliseconds_since(start);
    co_return reply;
  }

 private:
  Task<Result<api::ReadFile::Reply>> read(api::ReadFile& args, Call& call) const {
    if (args.by_lines() &&
        (args.offset > 0 || args.end_line.value_or(INT64_MAX) < args.start_line.value_or(1))) {
      co_return Error{Code::invalid_argument,
                      args.offset > 0 ? "offset and lines are two ways to say where"
                                      : "end_line is before start_line",
                      "Correct the range."};
    }
    const auto place = co_await enter_at(sandboxes_, call, args);
    if (!place) co_return place.error();
    if (args.by_lines()) {
      const auto start = co_await offset_of_first_line(args, call, *place);
      if (!start) co_return start.error();
      args.offset = *start;
    }
    const auto piece = co_await read_masked(args, call, *place);
    if (!piece) co_return piece.error();

    std::string_view bytes = piece->bytes;
    if (args.offset == 0 && args.encoding.empty() && !picture_type(bytes).empty())
      co_return co_await picture_reply(args, *place, std::string(picture_type(bytes)));
    const std::int64_t lines =
        args.end_line.value_or(INT64_MAX) - (args.start_line.value_or(1) - 1);
    std::string_view rest = piece->unmasked;
    const bool ends_here = args.end_line && skip_lines(rest, lines) == lines;
    if (ends_here) bytes.remove_suffix(rest.size());
    const auto text = args.in_base64() ? bytes : as_text(bytes, args.offset, piece->more);
    if (!text) co_return text.error().during(args.path);

    api::ReadFile::Reply reply = fitting_reply(call, std::ssize(*text), [&](std::int64_t count) {
      return reply_with(args, *piece, *text, count);
    });
    if (reply.next_offset == args.offset) {
      co_return Error{Code::invalid_argument, "the next character is longer than length",
                      "Give a length of 4 or more."};
    }
    const auto read =
        reply.next_offset.value_or(args.offset + std::ssize(piece->bytes)) - args.offset;
    if (piece->bytes.compare(0, read, piece->unmasked, 0, read) != 0) call.mask.mark_used();
    if (reply.truncated && call.result_limit > 0 &&
        (!ends_here || reply.next_line != args.end_line.value_or(0) + 1))
      reply.note = reply.next_line ? "For the rest, pass next_line as start_line."
                                   : "For the rest, pass next_offset as offset.";
    co_return reply;
  }

  Sandboxes& sandboxes_;
};

}  // namespace

void register_file_reading_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::FileReadingOperations{}, FileReadingHandlers(sandboxes));
}

}  // namespace paddock
