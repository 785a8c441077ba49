#include <fmt/core.h>

#include "base/time_limit.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/guest_files.h"
#include "operations/masking.h"
#include "sandboxes/sandboxes.h"
#include "wire/file_protocol.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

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

  Task<Result<>> expect_no_stars(const Call& call, const Workplace& place,
                                 std::string_view bytes) const {
    const Strings secrets = call.mask.values();
    if (secrets.empty() || bytes.find("**") == std::string_view::npos) co_return Result<>();
    const auto old =
        co_await ask(place, wire::ReadFile{.path = path, .max_bytes = wire::max_file_bytes},
                     {.max_reply_bytes = wire::max_file_bytes + mib});
    if (!old || !overwrites_with_stars(old->content.data, bytes, secrets)) co_return Result<>();
    co_return Error{
        Code::conflict,
        path + " holds a secret, and this would put the stars that mask it in its place",
        "Nothing was written. Edit the text around the secret, or delete the file first."};
  }

  static Task<Result<Reply>> run(Call& call, WriteFile args) {
    auto bytes = decode_content(std::move(args.content), args.encoding);
    if (!bytes) co_return bytes.error();
    const auto size = std::ssize(*bytes);
    const auto place = co_await enter_at(call, args);
    if (!place) co_return place.error();
    if (auto whole = co_await args.expect_no_stars(call, *place, *bytes); !whole)
      co_return whole.error();
    const auto written = co_await ask(*place, wire::WriteFile{args.path, {std::move(*bytes)}});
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
    const TimeLimit limit(30min, call.stop);
    co_return co_await ask(call, args, wire::RemoveFile{},
                           {.deadline = never, .stop = limit.token()});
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
    fields.optional("path", &ListFiles::path, "The folder. Default: where commands run.")
        .max_bytes(max_path_bytes);
    describe_host(fields);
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
  return {declare<WriteFile>(), declare<EditFile>(), declare<DeleteFile>(), declare<ListFiles>()};
}

}  // namespace paddock
