// sandbox_upload and sandbox_download, for a caller whose disk the gateway cannot see.

#include <filesystem>

#include "access/signed_calls.h"
#include "operations/catalog.h"
#include "operations/guest_files.h"
#include "operations/services.h"
#include "operations/transfer_view.h"
#include "trees/draft.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr Milliseconds url_lifetime = 15min;
constexpr auto not_done_yet =
    "Nothing is copied yet: run the curl line in a shell on your machine.";

// Writes the working folder as a tar archive, without what git ignores. It gives tar a list, since
// GNU's and that of macOS and Windows read patterns differently. The latter would also add files of
// its own and holes, unless it is told not to.
constexpr auto pack_folder =
    R"(if git rev-parse 2>/dev/null && ! git check-ignore -q .; then git ls-files -zco --exclude-standard; find . -type d -empty ! -exec git check-ignore -q {} \; -print0; printf '.git\0'; else printf '.\0'; fi | )"
    R"(xargs -0 sh -c 'for f; do if [ -e "$f" ] || [ -L "$f" ]; then printf "./%s\0" "$f"; fi; done' sh | )"
    R"(COPYFILE_DISABLE=1 tar -cf - $(tar --version | grep -q bsdtar && echo --format=gnutar) --null -T -)";

struct Transfer : OnFile {
  using Reply = TransferView;
  std::string local_path;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields, std::string_view path_help) {
    InSandbox::describe(fields);
    fields.required("local_path", &Transfer::local_path, "A file or folder on your machine.")
        .max_bytes(max_path_bytes);
    fields.optional("path", &Transfer::path, path_help).max_bytes(max_path_bytes);
    describe_host(fields);
  }

  // As a shell word that no program takes for an option.
  [[nodiscard]] std::string local(std::string_view suffix = {}) const {
    return shell_word((local_path.starts_with('-') ? "./" : "") + local_path + std::string(suffix));
  }
};

// Makes URLs for one sandbox, by its id, so that none reaches a later one of the same name.
struct UrlMaker {
  const Call& call;
  std::string sandbox;
  std::int64_t expires_unix_ms = unix_ms() + url_lifetime.count();

  [[nodiscard]] std::string operator()(std::string operation, json::object arguments) const {
    arguments["sandbox"] = sandbox;
    return call.services.url + sign_call(call.services.signer, call.services.accounts,
                                         {call.caller, std::move(operation), std::move(arguments)},
                                         expires_unix_ms);
  }

  [[nodiscard]] TransferView view(const Transfer& args) const {
    return {.path = args.path,
            .local_path = args.local_path,
            .expires_at = format_time(expires_unix_ms),
            .note = not_done_yet};
  }
};

struct UploadUrl : Transfer {
  static constexpr OperationInfo info{
      .name = "sandbox_upload",
      .summary =
          "Copy a file, or what is in a folder, from your machine into a sandbox, at any size. A "
          "checkout comes with its history and uncommitted work, and without ignored files.",
      .route = "POST /v1/sandboxes/{sandbox}/upload",
      .effect = Effect::replaces};

  static void describe(Fields<UploadUrl>& fields) {
    Transfer::describe(fields, "Where it goes. Default: into the folder where commands run.");
  }

  static Task<Result<Reply>> run(Call& call, UploadUrl args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const UrlMaker url{call, (*sandbox)->record.id};
    const std::string name = std::filesystem::path(args.local_path).filename();
    Reply reply = url.view(args);
    const std::string folder_url =
        url("archive_put", {{"path", args.path}, {"host", args.host}, {"source", args.local_path}});
    reply.curl_for_folder = fmt::format("(cd {} && {} | curl -sS --fail-with-body -T - {})",
                                        args.local(), pack_folder, shell_word(folder_url));
    if (name.empty() || name == "." || name == "..") {
      reply.url = folder_url;
      reply.curl = std::exchange(reply.curl_for_folder, {});
    } else {
      reply.url = url("content_put", {{"path", args.path}, {"host", args.host}, {"name", name}});
      reply.curl =
          fmt::format("curl -gsS --fail-with-body -T {} {}", args.local(), shell_word(reply.url));
    }
    co_return reply;
  }
};

struct DownloadUrl : Transfer {
  static constexpr OperationInfo info{
      .name = "sandbox_download",
      .summary =
          "Copy a file, or what is in a folder, from a sandbox to your machine, at any size. With "
          "changes_only, merge what changed since the upload into your folder, and keep your own "
          "edits.",
      .route = "POST /v1/sandboxes/{sandbox}/download",
      .effect = Effect::replaces};
  bool changes_only = false;

  static void describe(Fields<DownloadUrl>& fields) {
    Transfer::describe(fields,
                       "What to copy. Default: the folder where commands run, or with changes_only "
                       "the uploaded folder.");
    fields.optional(
        "changes_only", &DownloadUrl::changes_only,
        "A three-way merge. Conflicts are marked, and nothing of yours is overwritten.");
  }

  static Task<Result<Reply>> run(Call& call, DownloadUrl args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const UrlMaker url{call, (*sandbox)->record.id};
    Reply reply = url.view(args);
    if (args.changes_only) {
      reply.url = url("changes_get", {{"path", args.path}, {"source", args.local_path}});
      reply.curl = "curl -fsS -o changes.tar " + shell_word(reply.url);
      reply.note = fmt::format(
          "Nothing is merged yet: run `paddock apply {} {}` on your machine. The curl line only "
          "fetches "
          "both versions of each changed file, below before/ and after/.",
          (*sandbox)->record.name, args.local());
      co_return reply;
    }
    const auto entry = co_await ask(call, args, wire::StatFile{});
    if (!entry) co_return entry.error();
    const bool is_folder = entry->type == "directory";
    reply.url =
        url(is_folder ? "archive_get" : "content_get", {{"path", args.path}, {"host", args.host}});
    const std::string draft = args.local((is_folder ? "/" : "") + hidden_name());
    const std::string fetch =
        fmt::format("curl -fsS --create-dirs -o {} {}", draft, shell_word(reply.url));
    const std::string name = std::filesystem::path(args.path).filename();
    reply.curl = is_folder
                     ? fmt::format(
                           "{0} && tar -xf {1} -C {2} --no-same-owner --no-same-permissions "
                           "--exclude=.git && rm {1}",
                           fetch, draft, args.local())
                     : fmt::format("{0} && if [ -d {2} ]; then mv {1} {3}; else mv {1} {2}; fi",
                                   fetch, draft, args.local(), args.local("/" + name));
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> transfer_url_operations() {
  return {declare<UploadUrl>(), declare<DownloadUrl>()};
}

}  // namespace paddock
