#pragma once

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"
#include "wire/guest_protocol.h"

namespace paddock::api {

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
};

struct TextEdit {
  std::string old_text;
  std::string new_text;
  bool all = false;

  static void describe(Fields<TextEdit>& fields) {
    fields.required("old", &TextEdit::old_text).max_bytes(wire::max_file_bytes);
    fields.required("new", &TextEdit::new_text).max_bytes(wire::max_file_bytes);
    fields.optional("all", &TextEdit::all);
  }
};

struct EditFile : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_edit_file",
      .summary = "Replace exact text in a file. It must match in one place, unless all is set.",
      .route = "PATCH /v1/sandboxes/{sandbox}/file",
      .effect = Effect::changes};
  std::optional<std::string> old_text;
  std::optional<std::string> new_text;
  bool all = false;
  std::vector<TextEdit> edits;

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
    fields.optional("old", &EditFile::old_text, "The text to replace, exactly as it stands.")
        .max_bytes(wire::max_file_bytes);
    fields.optional("new", &EditFile::new_text, "The text to put in its place.")
        .max_bytes(wire::max_file_bytes);
    fields.optional("all", &EditFile::all, "Replace every match.");
    fields
        .optional(
            "edits", &EditFile::edits,
            "In place of those three: up to 200 edits, each with old, new and maybe all. They "
            "are made in order, and if one fails, none is.")
        .max_bytes(2 * wire::max_file_bytes);
  }
};

struct DeleteFile : OnFile {
  static constexpr OperationInfo info{
      .name = "file_delete",
      .summary = "Delete a file, or a folder with all that is in it.",
      .route = "DELETE /v1/sandboxes/{sandbox}/file",
      .effect = Effect::replaces};
  using Reply = Empty;

  static void describe(Fields<DeleteFile>& fields) { describe_with_owner(fields); }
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
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    describe_host(fields);
    fields.optional("depth", &ListFiles::depth, "How many levels to list. Default 1.").range(1, 32);
  }
};

using FileOperations = OperationList<WriteFile, EditFile, DeleteFile, ListFiles>;

}  // namespace paddock::api
