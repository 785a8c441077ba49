// Files and folders of any size, as the bodies of requests and responses.

#include <filesystem>

#include "operations/catalog.h"
#include "operations/guest_files.h"
#include "sandboxes/diff.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

// The caller sets the pace, so there is no deadline.
wire::CallOptions streaming(const Call& call) {
  return {.deadline = never,
          .stop = call.stop,
          .on_event = call.on_event,
          .max_reply_bytes = mib,
          .body = call.body};
}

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

  static Task<Result<Reply>> run(Call& call, StatFile args) {
    const auto entry = co_await ask(call, args, wire::StatFile{});
    if (!entry) co_return entry.error();
    co_return Reply{args.path, entry->type, entry->size, entry->mode,
                    format_time(entry->modified_unix_ms)};
  }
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

  static void describe(Fields<PutContent>& fields) {
    OnFile::describe(fields);
    fields.optional("name", &PutContent::name, "The file's name, in case path is a folder.")
        .max_bytes(255);
    fields
        .optional("mode", &PutContent::mode, "Its permissions, as a number. Default: as they were.")
        .range(0, 0777);
  }

  static Task<Result<Reply>> run(Call& call, PutContent args) {
    const auto moved = co_await ask(
        call, args, wire::ReceiveFile{.name = args.name, .mode = args.mode}, streaming(call));
    if (!moved) co_return moved.error();
    co_return Reply{moved->path, moved->files, moved->bytes};
  }
};

struct GetContent : OnFile {
  static constexpr OperationInfo info{.name = "content_get",
                                      .summary = "Read a file of any size.",
                                      .route = "GET /v1/sandboxes/{sandbox}/content",
                                      .scope = Scope::read_only,
                                      .shape = Shape::gives_bytes};
  using Reply = Empty;

  static Task<Result<Reply>> run(Call& call, GetContent args) {
    if (auto sent = co_await ask(call, args, wire::SendFile{}, streaming(call)); !sent)
      co_return sent.error();
    co_return Empty{};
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

  static Task<Result<Reply>> run(Call& call, PutArchive args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const auto moved = co_await ask(call, args, wire::ReceiveTree{}, streaming(call));
    if (!moved) co_return moved.error();
    const bool again = !args.source.empty() && std::ranges::count(visit->sandbox()->record.uploads,
                                                                  args.source, &Upload::source) > 0;
    if (!args.source.empty() || args.as_origin) {
      const Upload upload{.path = moved->path, .source = args.source};
      if (auto kept =
              co_await remember_upload(call.sandboxes, visit->sandbox(), upload, args.as_origin);
          !kept)
        co_return kept.error();
    }
    co_return Reply{args.path, moved->files, moved->bytes,
                    again ? "Changes now count from this upload. What the sandbox changed before "
                            "it must be downloaded by its path."
                          : ""};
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

  static Task<Result<Reply>> run(Call& call, GetArchive args) {
    if (auto sent = co_await ask(call, args, wire::SendTree{}, streaming(call)); !sent)
      co_return sent.error();
    co_return Empty{};
  }
};

struct GetChanges : InSandbox, WantedChanges {
  static constexpr OperationInfo info{
      .name = "changes_get",
      .summary =
          "Read the files that changed in a folder since it was uploaded, as a tar archive with "
          "their old versions below before/ and their new ones below after/.",
      .route = "GET /v1/sandboxes/{sandbox}/changes",
      .scope = Scope::read_only,
      .shape = Shape::gives_bytes};
  using Reply = Empty;

  static void describe(Fields<GetChanges>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("path", &GetChanges::path,
                  "The folder. Default: the uploaded one, or else /workspace.")
        .max_bytes(max_path_bytes);
    fields.optional("source", &GetChanges::source, "Chooses among several uploads.")
        .max_bytes(max_path_bytes);
    fields.optional("same_source", &GetChanges::same_source,
                    "Fail if it was another folder that was uploaded.");
    fields
        .optional("against", &GetChanges::against, "Count from this checkpoint or sandbox instead.")
        .max_bytes(200);
  }

  static Task<Result<Reply>> run(Call& call, GetChanges args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const auto path = sandbox_path(
        args.path, profile_of(call.sandboxes.profiles, visit->sandbox()->record.profile).workdir);
    if (!path) co_return path.error();
    if (!args.path.empty()) args.path = std::filesystem::path(*path).lexically_normal();
    const auto sent = co_await export_changes(call.sandboxes, call.caller, visit->sandbox(), args,
                                              call.on_event, call.stop);
    if (!sent) co_return sent.error();
    co_return Empty{};
  }
};

}  // namespace

std::vector<Operation> transfer_operations() {
  return {declare<StatFile>(),   declare<PutContent>(), declare<GetContent>(),
          declare<PutArchive>(), declare<GetArchive>(), declare<GetChanges>()};
}

}  // namespace paddock
