// Reading a file, in parts that the caller can take.

#include "base/utf8.h"
#include "crypto/base64.h"
#include "operations/catalog.h"
#include "operations/file_content.h"
#include "operations/guest_files.h"
#include "operations/masking.h"
#include "operations/pictures.h"
#include "operations/result_limit.h"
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

struct ReadFile : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_read_file",
      .summary =
          "Read a file, or a part of it by bytes or by lines. The content is in stdout, and a long "
          "one says where to go on. A PNG, JPEG, GIF or WebP picture is shown to you.",
      .route = "GET /v1/sandboxes/{sandbox}/file",
      .scope = Scope::read_only};
  std::int64_t offset = 0;
  std::optional<std::int64_t> length;
  std::optional<std::int64_t> start_line;
  std::optional<std::int64_t> end_line;
  std::string encoding;

  struct Reply {
    std::int64_t exit_code = 0;
    std::string content;
    std::string errors;
    std::int64_t duration_ms = 0;
    std::int64_t size = 0;
    std::string encoding;
    std::string mime_type;
    bool truncated = false;
    std::optional<std::int64_t> next_offset;
    std::optional<std::int64_t> next_line;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("exit_code", &Reply::exit_code, "0: a read that fails is an error.");
      fields.required("stdout", &Reply::content, "The content.");
      fields.required("stderr", &Reply::errors, "Empty.");
      fields.required("duration_ms", &Reply::duration_ms, "How long the read took.");
      fields.required("size", &Reply::size, "Of the whole file, in bytes.");
      fields.required("encoding", &Reply::encoding, "Of the content.");
      fields.optional("mime_type", &Reply::mime_type, "For a picture, which comes whole.");
      fields.optional("truncated", &Reply::truncated, "The file goes on.");
      fields.optional("next_offset", &Reply::next_offset, "Where it goes on.");
      fields.optional("next_line", &Reply::next_line, "The same as a line, after a read by lines.");
      fields.optional("note", &Reply::note, "How to read on, or that a secret was masked.");
    }
  };

  static void describe(Fields<ReadFile>& fields) {
    OnFile::describe(fields);
    fields.optional("offset", &ReadFile::offset, "The byte to start at.").range(0, gib * gib);
    fields
        .optional("length", &ReadFile::length,
                  "The most bytes to read. Default: what fits in a result.")
        .range(1, wire::max_excerpt_bytes);
    fields
        .optional("start_line", &ReadFile::start_line,
                  "In place of offset: the first line to read, from 1.")
        .range(1, gib * gib);
    fields.optional("end_line", &ReadFile::end_line, "The last line to read.").range(1, gib * gib);
    encodings(fields.optional("encoding", &ReadFile::encoding, "base64 reads any file."));
  }

  // Bytes from `offset` on.
  struct Piece {
    std::string bytes;
    std::string unmasked;  // For counting lines, since a secret may have several.
    std::int64_t file_size = 0;
    bool more = false;
  };

  [[nodiscard]] bool by_lines() const { return start_line || end_line; }
  [[nodiscard]] bool in_base64() const { return encoding == "base64"; }

  Task<Result<Reply>> read_picture(const Workplace& place, std::string type) const {
    const auto file =
        co_await ask(place, wire::ReadFile{.path = path, .max_bytes = max_picture_bytes});
    if (!file) co_return file.error();
    if (file->more) {
      co_return Error{
          Code::too_large,
          fmt::format("the picture {} is over {}", path, format_size(max_picture_bytes)),
          "Scale it down, or read it with the encoding base64."};
    }
    co_return Reply{.content = to_base64(file->content.data),
                    .size = file->size,
                    .encoding = "base64",
                    .mime_type = std::move(type)};
  }

  Task<Result<std::int64_t>> offset_of_first_line(const Call& call, const Workplace& place) const {
    const std::int64_t first = start_line.value_or(1);
    std::int64_t line = 1;
    std::int64_t at = 0;
    while (line < first) {
      const auto file = co_await ask(place, wire::ReadFile{path, at, mib}, {.stop = call.stop});
      if (!file) co_return file.error();
      std::string_view rest = file->content.data;
      line += skip_lines(rest, first - line);
      if (!file->more && (line < first || rest.empty())) {
        co_return Error{Code::invalid_argument,
                        fmt::format("{} has only {} lines", path, rest.empty() ? line - 1 : line),
                        "Give a lower start_line."};
      }
      at += std::ssize(file->content.data) - (line == first ? std::ssize(rest) : 0);
    }
    co_return at;
  }

  Task<Result<Piece>> read_masked(const Call& call, const Workplace& place) const {
    const Strings secrets = in_base64() ? Strings() : call.mask.values();
    const std::int64_t margin = call.mask.margin();
    const std::int64_t before = std::min(offset, margin);
    const std::int64_t wanted = length.value_or(wire::max_excerpt_bytes);
    auto file =
        co_await ask(place, wire::ReadFile{path, offset - before, before + wanted + margin});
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
  [[nodiscard]] Reply reply_with(const Piece& piece, std::string_view text,
                                 std::int64_t count) const {
    std::string_view shown = text.substr(0, count);
    if (shown.size() < text.size() && !in_base64()) shown = without_partial_end(shown);
    const bool more = piece.more || shown.end() != std::string_view(piece.bytes).end();
    if (more && by_lines() && shown.find('\n') != std::string_view::npos)
      shown = shown.substr(0, shown.rfind('\n') + 1);

    Reply reply{.content = in_base64() ? to_base64(shown) : std::string(shown),
                .size = piece.file_size,
                .encoding = in_base64() ? "base64" : "utf-8",
                .truncated = more};
    if (more) reply.next_offset = offset + (shown.data() - piece.bytes.data()) + std::ssize(shown);
    const auto lines =
        std::string_view(piece.unmasked).substr(shown.data() - piece.bytes.data(), shown.size());
    if (more && by_lines() && lines.ends_with('\n'))
      reply.next_line = start_line.value_or(1) + std::ranges::count(lines, '\n');
    return reply;
  }

  Task<Result<Reply>> read(Call& call) {
    if (by_lines() && (offset > 0 || end_line.value_or(INT64_MAX) < start_line.value_or(1))) {
      co_return Error{Code::invalid_argument,
                      offset > 0 ? "offset and lines are two ways to say where"
                                 : "end_line is before start_line",
                      "Correct the range."};
    }
    const auto place = co_await enter_at(call, *this);
    if (!place) co_return place.error();
    if (by_lines()) {
      const auto start = co_await offset_of_first_line(call, *place);
      if (!start) co_return start.error();
      offset = *start;
    }
    const auto piece = co_await read_masked(call, *place);
    if (!piece) co_return piece.error();

    std::string_view bytes = piece->bytes;
    if (offset == 0 && encoding.empty() && !picture_type(bytes).empty())
      co_return co_await read_picture(*place, std::string(picture_type(bytes)));
    const std::int64_t lines = end_line.value_or(INT64_MAX) - (start_line.value_or(1) - 1);
    std::string_view rest = piece->unmasked;
    const bool ends_here = end_line && skip_lines(rest, lines) == lines;
    if (ends_here) bytes.remove_suffix(rest.size());
    const auto text = in_base64() ? bytes : as_text(bytes, offset, piece->more);
    if (!text) co_return text.error().during(path);

    Reply reply = fitting_reply(call, std::ssize(*text), [&](std::int64_t count) {
      return reply_with(*piece, *text, count);
    });
    if (reply.next_offset == offset) {
      co_return Error{Code::invalid_argument, "the next character is longer than length",
                      "Give a length of 4 or more."};
    }
    const auto read = reply.next_offset.value_or(offset + std::ssize(piece->bytes)) - offset;
    if (piece->bytes.compare(0, read, piece->unmasked, 0, read) != 0) call.mask.mark_used();
    if (reply.truncated && call.result_limit > 0 &&
        (!ends_here || reply.next_line != end_line.value_or(0) + 1))
      reply.note = reply.next_line ? "For the rest, pass next_line as start_line."
                                   : "For the rest, pass next_offset as offset.";
    co_return reply;
  }

  static Task<Result<Reply>> run(Call& call, ReadFile args) {
    const auto start = Clock::now();
    auto reply = co_await args.read(call);
    if (reply) reply->duration_ms = milliseconds_since(start);
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> read_operations() { return {declare<ReadFile>()}; }

}  // namespace paddock
