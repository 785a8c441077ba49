#include <fmt/core.h>

#include "crypto/base64.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/file_content.h"
#include "operations/guest_files.h"
#include "operations/pictures.h"
#include "sandboxes/sandboxes.h"
#include "wire/file_protocol.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

struct ReadFile : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_read_file",
      .summary =
          "Read a file, 256 KiB at a time. The content is in stdout. A PNG, JPEG, GIF or WebP "
          "picture is shown to you.",
      .route = "GET /v1/sandboxes/{sandbox}/file",
      .scope = Scope::read_only};
  std::int64_t offset = 0;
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
    }
  };

  static void describe(Fields<ReadFile>& fields) {
    OnFile::describe(fields);
    fields.optional("offset", &ReadFile::offset, "The byte to start at.").range(0, gib * gib);
    encodings(fields.optional("encoding", &ReadFile::encoding, "base64 reads any file."));
  }

  static Task<Result<Reply>> read_picture(Call& call, ReadFile args, std::string type) {
    const auto file = co_await ask(call, args, wire::ReadFile{.max_bytes = max_picture_bytes});
    if (!file) co_return file.error();
    if (file->more) {
      co_return Error{
          Code::too_large,
          fmt::format("the picture {} is over {}", args.path, format_size(max_picture_bytes)),
          "Scale it down, or read it with the encoding base64."};
    }
    co_return Reply{.content = to_base64(file->content.data),
                    .size = file->size,
                    .encoding = "base64",
                    .mime_type = std::move(type)};
  }

  static Task<Result<Reply>> read(Call& call, ReadFile args) {
    const auto file = co_await ask(
        call, args, wire::ReadFile{.offset = args.offset, .max_bytes = wire::max_excerpt_bytes});
    if (!file) co_return file.error();
    const std::string_view bytes = file->content.data;
    if (args.offset == 0 && args.encoding.empty() && !picture_type(bytes).empty()) {
      co_return co_await read_picture(call, args, std::string(picture_type(bytes)));
    }

    const bool base64 = args.encoding == "base64";
    const auto taken = base64 ? bytes : as_text(bytes, args.offset, file->more);
    if (!taken) co_return taken.error().during(args.path);
    Reply reply{.content = base64 ? to_base64(*taken) : std::string(*taken),
                .size = file->size,
                .encoding = base64 ? "base64" : "utf-8",
                .truncated = file->more};
    if (file->more) reply.next_offset = args.offset + (taken->end() - bytes.begin());
    co_return reply;
  }

  static Task<Result<Reply>> run(Call& call, ReadFile args) {
    const auto start = Clock::now();
    auto reply = co_await read(call, std::move(args));
    if (reply) reply->duration_ms = milliseconds_since(start);
    co_return reply;
  }
};

struct WriteFile : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_write_file",
      .summary =
          "Write a whole file, making its folders. An old one is replaced in one step and "
          "keeps its mode.",
      .route = "PUT /v1/sandboxes/{sandbox}/file",
      .effect = Effect::replaces};
  std::string content;
  std::string encoding;

  struct Reply {
    std::string path;
    std::int64_t size = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("path", &Reply::path, "The absolute path.");
      fields.required("size", &Reply::size, "The bytes written.");
    }
  };

  static void describe(Fields<WriteFile>& fields) {
    OnFile::describe(fields);
    fields.required("content", &WriteFile::content, "The file's content, up to 16 MiB.");
    encodings(fields.optional("encoding", &WriteFile::encoding, "Of content. Default utf-8."));
  }

  static Task<Result<Reply>> run(Call& call, WriteFile args) {
    auto bytes = decode_content(std::move(args.content), args.encoding);
    if (!bytes) co_return bytes.error();
    const auto size = std::ssize(*bytes);
    const auto written = co_await ask(call, args, wire::WriteFile{.content = {std::move(*bytes)}});
    if (!written) co_return written.error();
    co_return Reply{args.path, size};
  }
};

struct EditFile : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_edit_file",
      .summary = "Replace exact text in a file. It must match in one place, unless all is set.",
      .route = "PATCH /v1/sandboxes/{sandbox}/file",
      .effect = Effect::changes};
  std::string old_text;
  std::string new_text;
  bool all = false;

  struct Reply {
    std::string path;
    std::int64_t replacements = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("path", &Reply::path, "The absolute path.");
      fields.required("replacements", &Reply::replacements, "How many places changed.");
    }
  };

  static void describe(Fields<EditFile>& fields) {
    OnFile::describe(fields);
    fields.required("old", &EditFile::old_text, "The text to replace, exactly as it stands.")
        .max_bytes(wire::max_file_bytes);
    fields.required("new", &EditFile::new_text, "The text to put in its place.")
        .max_bytes(wire::max_file_bytes);
    fields.optional("all", &EditFile::all, "Replace every match.");
  }

  static Task<Result<Reply>> run(Call& call, EditFile args) {
    const auto count = co_await ask(call, args,
                                    wire::EditFile{.old_text = {std::move(args.old_text)},
                                                   .new_text = {std::move(args.new_text)},
                                                   .all = args.all});
    if (!count) co_return count.error();
    co_return Reply{args.path, *count};
  }
};

struct DeleteFile : OnFile {
  static constexpr OperationInfo info{
      .name = "file_delete",
      .summary = "Delete a file, or a folder with all that is in it.",
      .route = "DELETE /v1/sandboxes/{sandbox}/file",
      .effect = Effect::replaces};
  using Reply = Empty;

  static Task<Result<Reply>> run(Call& call, DeleteFile args) {
    co_return co_await ask(call, args, wire::RemoveFile{});
  }
};

struct EntryView {
  std::string name;
  std::string type;
  std::int64_t size = 0;
  std::string modified;
  std::string target;

  static void describe(Fields<EntryView>& fields) {
    fields.required("name", &EntryView::name);
    fields.required("type", &EntryView::type);
    fields.required("size", &EntryView::size);
    fields.required("modified", &EntryView::modified);
    fields.optional("target", &EntryView::target);
  }
};

struct ListFiles : OnFile {
  static constexpr OperationInfo info{.name = "sandbox_list_files",
                                      .summary = "List a folder, hidden entries included.",
                                      .route = "GET /v1/sandboxes/{sandbox}/files",
                                      .scope = Scope::read_only};
  std::int64_t depth = 1;

  struct Reply {
    std::string path;
    std::vector<EntryView> entries;
    bool truncated = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("path", &Reply::path, "The folder that was listed, with links followed.");
      fields.required("entries", &Reply::entries,
                      "Each with name, type (file, directory, symlink or other), size, modified, "
                      "and for a link its target.");
      fields.optional("truncated", &Reply::truncated, "There are more than the 2,000 shown.");
    }
  };

  static void describe(Fields<ListFiles>& fields) {
    InSandbox::describe(fields);
    fields.optional("path", &ListFiles::path, "The folder. Default /workspace.")
        .max_bytes(max_path_bytes);
    fields.optional("depth", &ListFiles::depth, "How many levels to list. Default 1.").range(1, 32);
  }

  static Task<Result<Reply>> run(Call& call, ListFiles args) {
    const auto listing = co_await ask(call, args, wire::ListFiles{.depth = args.depth});
    if (!listing) co_return listing.error();
    Reply reply{.path = listing->real_path, .truncated = listing->truncated};
    for (const auto& entry : listing->entries) {
      reply.entries.push_back(
          {entry.name, entry.type, entry.size, format_time(entry.modified_unix_ms), entry.target});
    }
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> file_operations() {
  return {declare<ReadFile>(), declare<WriteFile>(), declare<EditFile>(), declare<DeleteFile>(),
          declare<ListFiles>()};
}

}  // namespace paddock
