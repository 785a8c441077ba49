#pragma once

// Files and folders of any size, as the bodies of requests and responses.

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"
#include "base/units.h"

namespace paddock {

// Which changes a caller wants back.
struct WantedChanges {
  std::string path;          // If empty: where `source`, or the only folder, was uploaded to.
  std::string source;        // The caller's folder.
  bool same_source = false;  // Refuse a folder that was not uploaded, if another was.
  std::string against;       // As for a diff, but the default is the upload if there was one.
  bool all = false;          // Also those that the caller has taken before.
  std::string offer;
};

}  // namespace paddock

namespace paddock::api {

struct Received {
  std::string path;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::string note;

  static void describe(Fields<Received>& fields) {
    fields.required("path", &Received::path, "Where it is now.");
    fields.required("files", &Received::files, "How many files and links were written.");
    fields.required("bytes", &Received::bytes, "Their size.");
    fields.optional("note", &Received::note, "That it takes the place of an earlier upload.");
  }
};

struct StatFile : OnFile {
  static constexpr OperationInfo info{.name = "file_stat",
                                      .summary = "Describe what a path leads to.",
                                      .route = "GET /v1/sandboxes/{sandbox}/stat",
                                      .scope = Scope::read_only};

  struct Reply {
    std::string path;
    std::string type;
    std::int64_t size = 0;
    std::int64_t mode = 0;
    std::string modified;

    static void describe(Fields<Reply>& fields) {
      fields.required("path", &Reply::path, "The absolute path.");
      fields.required("type", &Reply::type, "file, directory or other.");
      fields.required("size", &Reply::size, "In bytes.");
      fields.required("mode", &Reply::mode, "Its permissions, as a number.");
      fields.required("modified", &Reply::modified, "In RFC 3339.");
    }
  };
};

struct PutContent : OnFile {
  static constexpr OperationInfo info{
      .name = "content_put",
      .summary = "Write a file of any size. It gets its name only once it is whole.",
      .route = "PUT /v1/sandboxes/{sandbox}/content",
      .effect = Effect::replaces,
      .shape = Shape::takes_bytes};
  using Reply = Received;
  std::string name;
  std::optional<std::int64_t> mode;
  StringMap attributes;

  static void describe(Fields<PutContent>& fields) {
    describe_with_owner(fields);
    fields
        .optional("attributes", &PutContent::attributes,
                  "Extended attributes below `user.`, as a JSON object.")
        .sensitive()
        .max_bytes(16 * kib);
    fields.optional("name", &PutContent::name, "The file's name, in case path is a folder.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(255);
    fields
        .optional("mode", &PutContent::mode, "Its permissions, as a number. Default: as they were.")
        .range(0, 0777);
  }
};

struct GetContent : OnFile {
  static constexpr OperationInfo info{.name = "content_get",
                                      .summary = "Read a file of any size.",
                                      .route = "GET /v1/sandboxes/{sandbox}/content",
                                      .scope = Scope::read_only,
                                      .shape = Shape::gives_bytes};
  using Reply = Empty;
  std::int64_t offset = 0;
  std::optional<std::int64_t> length;

  static void describe(Fields<GetContent>& fields) {
    describe_with_owner(fields);
    fields.optional("offset", &GetContent::offset, "The first byte to give.").range(0, INT64_MAX);
    fields.optional("length", &GetContent::length, "The most bytes to give.").range(0, INT64_MAX);
  }
};

struct PutArchive : OnFile {
  static constexpr OperationInfo info{
      .name = "archive_put",
      .summary = "Unpack a tar archive in a folder, which is made if it is missing.",
      .route = "PUT /v1/sandboxes/{sandbox}/archive",
      .effect = Effect::replaces,
      .shape = Shape::takes_bytes};
  using Reply = Received;
  std::string source;
  bool as_origin = false;

  static void describe(Fields<PutArchive>& fields) {
    OnFile::describe(fields);
    fields
        .optional("source", &PutArchive::source,
                  "Where you have the folder. With it, changes_get counts from this upload.")
        .max_bytes(max_path_bytes);
    fields.optional("as_origin", &PutArchive::as_origin, "So does sandbox_diff.");
  }
};

struct GetArchive : OnFile {
  static constexpr OperationInfo info{.name = "archive_get",
                                      .summary =
                                          "Read all that is in a folder, as a tar archive. The "
                                          "sandbox writes it, so unpack it with care.",
                                      .route = "GET /v1/sandboxes/{sandbox}/archive",
                                      .scope = Scope::read_only,
                                      .shape = Shape::gives_bytes};
  using Reply = Empty;
};

struct GetChanges : InSandbox, WantedChanges {
  static constexpr OperationInfo info{
      .name = "changes_get",
      .summary =
          "Read the files that changed in a folder since it was uploaded or last merged, as a tar "
          "archive with "
          "their old versions below before/ and their new ones below after/.",
      .route = "GET /v1/sandboxes/{sandbox}/changes",
      .scope = Scope::read_only,
      .shape = Shape::gives_bytes};
  using Reply = Empty;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("path", &GetChanges::path,
                  "The folder. Default: the uploaded one, or else /workspace.")
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    fields.optional("source", &GetChanges::source, "Chooses among several uploads.")
        .max_bytes(max_path_bytes);
    fields.optional("same_source", &GetChanges::same_source,
                    "Fail if it was another folder that was uploaded.");
    fields
        .optional("against", &GetChanges::against, "Count from this checkpoint or sandbox instead.")
        .max_bytes(200);
    fields.optional("all", &GetChanges::all,
                    "Count from the upload, even if you have taken changes since.");
    fields
        .optional("offer", &GetChanges::offer,
                  "A name of your own for these changes, for changes_taken.")
        .max_bytes(64);
  }
};

using TransferOperations =
    OperationList<StatFile, PutContent, GetContent, PutArchive, GetArchive, GetChanges>;

}  // namespace paddock::api
