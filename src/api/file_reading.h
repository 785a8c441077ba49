#pragma once

// Reading a file, in parts that the caller can take.

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"
#include "wire/guest_protocol.h"

namespace paddock::api {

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

  [[nodiscard]] bool by_lines() const { return start_line || end_line; }
  [[nodiscard]] bool in_base64() const { return encoding == "base64"; }
};

using FileReadingOperations = OperationList<ReadFile>;

}  // namespace paddock::api
