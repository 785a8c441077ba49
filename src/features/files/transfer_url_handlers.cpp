#include "features/files/transfer_url_handlers.h"

#include <filesystem>

#include "accounts/signed_calls.h"
#include "api/checkouts.h"
#include "api/transfer_urls.h"
#include "base/files.h"
#include "features/files/guest_files.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr Milliseconds url_lifetime = 15min;

constexpr auto not_done_yet =
    "Nothing is copied yet: run the curl line in a shell on your machine.";

// Writes the working folder as a tar archive, without what git ignores. It gives tar a list, since
// GNU's and that of macOS and Windows read patterns differently. The latter would also add files of
// its own and holes, unless it is told not to.
constexpr auto list_folder_and_pack =
    R"(if git rev-parse 2>/dev/null && ! git check-ignore -q .; then git ls-files -zco --exclude-standard; find . -type d -empty ! -exec git check-ignore -q {} \; -print0; else printf '.\0'; fi | )"
    R"(xargs -0 sh -c 'for f; do if [ -e "$f" ] || [ -L "$f" ]; then printf "./%s\0" "$f"; fi; done' sh | )"
    R"(COPYFILE_DISABLE=1 tar -cf - $(tar --version | grep -q bsdtar && echo --format=gnutar) --null -T -)";

// Sets $g to a folder whose .git stands by itself, which that of a linked worktree does not.
constexpr auto find_history =
    R"(g=.; if [ -f .git ]; then g=$(mktemp -d); trap 'rm -rf "$g"' EXIT; git clone -q --mirror --dissociate . "$g/.git"; )"
    R"(git -C "$g" config core.bare false; git -C "$g" config --remove-section remote.origin; )"
    R"sh(cp "$(git rev-parse --git-path index)" "$g/.git"; fi)sh";

// Merges a patch into the working folder. A repository of its own is given the old versions and
// then the folder's, so that uncommitted files merge too, and the user's index, hooks and filters
// play no part. It takes the folder, and the URLs of the patch, of its base, and to say that it was
// taken.
constexpr auto merge_patch =
    R"sh((cd {} && t=$(mktemp -d) && trap 'rm -rf "$t"' EXIT && get() {{ curl -sS --fail-with-body -o "$t/$@" || ! cat "$t/$1"; }} && )sh"
    R"sh(get patch {} && {{ [ -s "$t/patch" ] || {{ echo No changes.; exit; }}; }} && get base {} && )sh"
    R"sh(export GIT_DIR="$t" GIT_WORK_TREE=. && git init -q --object-format=sha1 && mkdir -p "$t/info" && )sh"
    R"sh(echo '* -text -filter -ident -working-tree-encoding !merge' >"$t/info/attributes" && )sh"
    R"sh(git apply --cached --whitespace=nowarn "$t/base" && git add -u && {{ git apply --3way --whitespace=nowarn "$t/patch" || )sh"
    // Git deletes all the files before it writes any, and stops at the first that it cannot write.
    R"sh([ "$(git ls-files -u)" ] || {{ git ls-files -mz | git checkout-index -fz --stdin || )sh"
    R"sh({{ trap - EXIT; echo "Restore your files with: git --git-dir=$t --work-tree=. checkout-index -a"; }}; false; }}; }} && )sh"
    // It cannot mark a conflict in a binary file.
    R"sh(git diff -z --name-only --diff-filter=U | xargs -0 sh -ec 'for f; do if git cat-file blob ":2:$f" | cmp -s - "./$f"; then )sh"
    R"sh(s="$f~sandbox-$(git rev-parse --short ":3:$f")"; git cat-file blob ":3:$f" >"$s"; echo "See also $s"; fi; done' sh && )sh"
    R"sh(get taken -XPOST {} && [ -z "$(git ls-files -u)" ]))sh";

constexpr auto not_merged_yet =
    "Nothing is merged yet: run the curl line in a shell on your machine, on Windows in Git Bash. "
    "If it reports conflicts, they are marked in your files; after any other error, your files are "
    "as they were. The url alone gives a patch for `git apply --3way`.";

// Makes URLs for one sandbox, by its id, so that none reaches a later one of the same name.
struct UrlMaker {
  const std::string& base_url;
  const Signer& signer;
  const Accounts& accounts;
  Caller caller;
  std::string sandbox;
  std::int64_t expires_unix_ms = unix_ms() + url_lifetime.count();

  [[nodiscard]] std::string operator()(std::string operation, json::object arguments) const {
    arguments["sandbox"] = sandbox;
    return base_url + sign_call(signer, accounts,
                                {caller, std::move(operation), std::move(arguments)},
                                expires_unix_ms);
  }

  [[nodiscard]] TransferView view(const api::LocalTransfer& args) const {
    return {.path = args.path,
            .local_path = args.local_path,
            .expires_at = format_time(expires_unix_ms),
            .note = not_done_yet};
  }
};

class TransferUrlHandlers {
 public:
  TransferUrlHandlers(Sandboxes& sandboxes, std::string public_url, const Signer& signer,
                      Accounts& accounts)
      : sandboxes_(sandboxes),
        public_url_(std::move(public_url)),
        signer_(signer),
        accounts_(accounts) {}

  Task<Result<TransferView>> run(Call& call, api::UploadUrl args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const UrlMaker url{public_url_, signer_, accounts_, call.caller, (*sandbox)->record().id};
    const std::string name = std::filesystem::path(args.local_path).filename();
    TransferView reply = url.view(args);
    if (args.changes_only) {
      reply.url = url("changes_put", {{"path", args.path}, {"source", args.local_path}});
      reply.curl = fmt::format("(cd {} && {} | curl -sS --fail-with-body -T - {})", args.local(),
                               list_folder_and_pack, shell_word(reply.url));
      co_return reply;
    }
    const std::string folder_url =
        url("archive_put", {{"path", args.path}, {"host", args.host}, {"source", args.local_path}});
    reply.curl_for_folder = fmt::format(
        R"((cd {} && {{ {}; {} $([ -e .git ] && echo -C "$g" ./.git); }} | curl -sS --fail-with-body -T - {}))",
        args.local(), find_history, list_folder_and_pack, shell_word(folder_url));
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

  Task<Result<TransferView>> run(Call& call, api::DownloadUrl args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const UrlMaker url{public_url_, signer_, accounts_, call.caller, (*sandbox)->record().id};
    TransferView reply = url.view(args);
    if (args.commits) {
      reply.url = url("commits_get", {{"path", args.path}, {"source", args.local_path}});
      reply.curl = fmt::format(
          R"((cd {} && b=$(mktemp) && trap 'rm -f "$b"' EXIT && curl -fsS -o "$b" {} && git -c core.hooksPath=/dev/null )"
          R"(-c fetch.fsckObjects=true fetch --prune --no-tags --no-recurse-submodules "$b" '+refs/heads/*:{}*'))",
          args.local(), shell_word(reply.url), fetched_refs((*sandbox)->record().name));
      co_return reply;
    }
    if (args.changes_only) {
      const json::object wanted{{"path", args.path}, {"source", args.local_path}};
      json::object offered = wanted;
      json::object base = wanted;
      const std::string offer = random_text(12);
      offered["offer"] = offer;
      base["base"] = true;
      reply.url = url("patch_get", wanted);
      reply.curl = fmt::format(merge_patch, args.local(), shell_word(url("patch_get", offered)),
                               shell_word(url("patch_get", base)),
                               shell_word(url("changes_taken", {{"offer", offer}})));
      reply.note = not_merged_yet;
      co_return reply;
    }
    const auto entry = co_await ask(sandboxes_, call, args, wire::StatFile{});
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

 private:
  Sandboxes& sandboxes_;
  std::string public_url_;
  const Signer& signer_;
  Accounts& accounts_;
};

}  // namespace

void register_transfer_url_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                                    std::string public_url, const Signer& signer,
                                    Accounts& accounts) {
  dispatcher.add(api::TransferUrlOperations{},
                 TransferUrlHandlers(sandboxes, std::move(public_url), signer, accounts));
}

}  // namespace paddock
