#include <fmt/core.h>

#include <filesystem>

#include "base/units.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/remote_command.h"
#include "cli/table.h"
#include "client/commits.h"
#include "client/transfers.h"

namespace paddock::cli {
namespace {

namespace fs = std::filesystem;

struct Place {
  std::string sandbox;  // Empty on this machine.
  std::string path;
  bool host = false;
};

Place place_of(const std::string& args) {
  const auto colon = args.find_first_of(":/");
  if (colon == std::string::npos || args[colon] == '/' || args.starts_with('.')) return {"", args};
  return {args.substr(0, colon), args.substr(colon + 1)};
}

// As with cp, a folder goes into a folder that exists, unless it is written FOLDER/. for its
// content.
std::string own_name(const std::string& source) {
  const std::string name = fs::path(source.substr(0, source.find_last_not_of('/') + 1)).filename();
  return name == "." || name == ".." ? "" : name;
}

Task<bool> is_folder(ClientPtr client, Place place) {
  std::error_code ignored;
  if (place.sandbox.empty()) co_return fs::is_directory(place.path, ignored);
  const auto entry =
      co_await call(client, "file_stat",
                    {{"sandbox", place.sandbox}, {"path", place.path}, {"host", place.host}});
  co_return entry&& member(*entry, "type") == "directory";
}

Task<Result<TransferView>> copy_between(ClientPtr client, Place from, Place to) {
  const bool nests = co_await is_folder(client, from) && co_await is_folder(client, to);
  const std::string inner = nests ? own_name(from.path) : "";
  if (!to.sandbox.empty() && !inner.empty()) to.path = fs::path(to.path) / inner;
  const Interruption interruption;
  ProgressBar bar;
  const bool uploads = from.sandbox.empty();
  const Place& there = uploads ? to : from;
  const client::Transfer transfer{
      invoker_of(client),   there.sandbox, there.path, (uploads ? from : to).path,
      interruption.token(), bar.sink(),    there.host};
  co_return co_await (uploads ? client::upload(transfer, client::FolderUpload::everything)
                              : client::download(transfer, inner));
}

Task<Result<int>> copy(ParsedArgs args) {
  Place from = place_of(args.text("source"));
  Place to = place_of(args.text("destination"));
  from.host = to.host = args.has("host");
  if (from.sandbox.empty() == to.sandbox.empty()) {
    co_return Error{Code::invalid_argument, "exactly one side must be in a sandbox",
                    "Write that one as NAME:PATH."};
  }
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const auto view = co_await copy_between(*client, from, to);
  if (!view) co_return view.error();
  if (!view->note.empty()) remark(view->note);
  if (args.json) {
    print_json(encode(*view));
  } else if (::isatty(STDERR_FILENO) != 0) {
    remark(fmt::format("copied {} to {}", rough_size(view->bytes.value_or(0)),
                       to.sandbox.empty() ? view->local_path : to.sandbox + ":" + view->path));
  }
  co_return 0;
}

// Runs an exchange between the sandbox and the user's folder, and prints what has changed.
Task<Result<int>> exchange(ParsedArgs args,
                           std::function<Task<Result<TransferView>>(client::Transfer)> run,
                           std::string if_nothing) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const Interruption interruption;
  std::optional<ProgressBar> bar(std::in_place);
  const auto view = co_await run({invoker_of(*client), args.text("sandbox"), args.text("path"),
                                  args.has("folder") ? args.text("folder") : ".",
                                  interruption.token(), bar->sink()});
  bar.reset();
  if (!view) co_return view.error();
  std::vector<Strings> rows;
  for (const auto& one : view->changes.value_or(std::vector<AppliedChange>()))
    rows.push_back({one.change, one.path, one.note});
  show(args, encode(*view), rows);
  if (rows.empty()) remark(if_nothing);
  if (!view->note.empty()) remark(view->note);
  if (view->conflicts.value_or(0) == 0) co_return 0;
  remark(fmt::format("conflicts that need your hand: {}. All else is applied",
                     view->conflicts.value_or(0)));
  co_return 1;
}

Task<Result<int>> apply(ParsedArgs args) {
  const json::object arguments{{"against", args.text("against")},
                               {"same_source", !args.has("folder")},
                               {"all", args.has("all")}};
  const auto merge = [arguments](client::Transfer transfer) {
    return client::apply(std::move(transfer), arguments);
  };
  return exchange(args, merge,
                  args.has("all")
                      ? "there was nothing to apply"
                      : "there was nothing to apply. --all repeats earlier changes too");
}

Task<Result<int>> push(ParsedArgs args) {
  return exchange(std::move(args), &client::push, "there was nothing to push");
}

Task<Result<int>> fetch_commits(ParsedArgs args) {
  return exchange(std::move(args), &client::fetch_commits, "there are no new commits");
}

}  // namespace

std::vector<Subcommand> transfer_commands() {
  const Option folder{"[folder]", "Your folder (default: this one)"};
  const Option path{"--path", "The folder in the sandbox (default: where yours was brought to)"};
  return {
      {"cp",
       "Copy a file or folder into a sandbox, or out of one",
       "paddock cp data.csv demo:\npaddock cp demo:/tmp/report ./report",
       {{"source", "PATH or NAME:PATH. FOLDER/. means what is in it"},
        {"destination", "Likewise. In a sandbox, a relative path starts where commands run"},
        flag("--host", "As root in /workspace, and not as the profile's user in its workdir")},
       &copy},
      {"apply",
       "Merge a sandbox's changes into your folder",
       "paddock apply try-2",
       {sandbox_option,
        folder,
        path,
        {"--against", "Only what changed since this checkpoint"},
        flag("--all",
             "All that changed since the upload, and not only since the last apply or push")},
       &apply},
      {"push",
       "Merge your folder's later edits into a sandbox",
       "paddock push demo",
       {sandbox_option, folder, path},
       &push},
      {"git fetch",
       "Fetch a sandbox's branches to refs/remotes/paddock/NAME/",
       "paddock git fetch demo\ngit log paddock/demo/main",
       {sandbox_option, folder, path},
       &fetch_commits},
  };
}

}  // namespace paddock::cli
