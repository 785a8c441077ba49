#include "client/commits.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "api/catalog.h"
#include "api/checkouts.h"
#include "base/units.h"
#include "client/git_folder.h"

namespace paddock::client {
namespace {

Result<Fd> nameless_file() {
  return open_file(environment_variable("TMPDIR", "/var/tmp"), O_TMPFILE | O_RDWR);
}

std::string git_output(const std::string& folder, const Strings& arguments) {
  return output_of(git_command(folder, arguments), 64 * mib).value_or("");
}

Result<> run_git(const std::string& folder, const Strings& arguments, const Fd& input) {
  Command git = git_command(folder, arguments);
  git.input = input.get();
  if (auto ran = run_command(git, 12h); !ran)
    return Error{Code::invalid_argument, ran.error().cause,
                 "Check the sandbox's repository with `git fsck`."};
  return {};
}

// Commits that the sandbox need not send, if it has them: the latest, and those of the latest refs.
Strings known_commits(const std::string& folder) {
  const std::string listed =
      git_output(folder, {"rev-list", "--all", "--max-count=100"}) +
      git_output(folder, {"for-each-ref", "--count=100", "--sort=-committerdate",
                          "--format=%(objectname)"});
  const Names ids = split(listed, '\n');
  return {ids.begin(), ids.end()};
}

// From lines of an id and a ref, those below `prefix`, by the rest of their names.
StringMap refs_below(std::string_view lines, const std::string& prefix) {
  StringMap refs;
  for (const auto line : split(lines, '\n')) {
    const Names words = split(line, ' ');
    if (words.size() == 2 && is_object_id(words[0]) && words[1].starts_with(prefix))
      refs.emplace(words[1].substr(prefix.size()), words[0]);
  }
  return refs;
}

// Gives its branches.
Result<StringMap> unbundle(const std::string& folder, const Fd& bundle) {
  ::lseek(bundle.get(), 0, SEEK_SET);
  const std::string head = read_up_to(bundle.get(), 16 * mib, "the commits").value_or("");
  const auto end = head.find("\n\nPACK");
  if (end == std::string::npos)
    return Error{Code::invalid_argument, "the sandbox sent no git bundle", "Check its git."};
  // The number of objects follows the pack's name and version.
  if (head.compare(std::min(end + 10, head.size()), 4, std::string(4, '\0')) != 0) {
    ::lseek(bundle.get(), static_cast<off_t>(end + 2), SEEK_SET);
    RETURN_IF_ERROR(run_git(folder, {"index-pack", "--stdin", "--fix-thin", "--strict"}, bundle));
  }
  return refs_below(std::string_view(head).substr(0, end), "refs/heads/");
}

Result<> update_refs(const std::string& folder, const std::string& orders) {
  const auto input = nameless_file();
  RETURN_IF_ERROR(input ? write_all(input->get(), orders) : input.error());
  ::lseek(input->get(), 0, SEEK_SET);
  return run_git(folder, {"update-ref", "-m", "paddock git fetch", "--no-deref", "--stdin"},
                 *input);
}

Result<std::vector<AppliedChange>> mirror_branches(const std::string& folder,
                                                   const std::string& prefix,
                                                   const StringMap& branches) {
  const StringMap before = refs_below(
      git_output(folder, {"for-each-ref", "--format=%(objectname) %(refname)", prefix}), prefix);
  std::vector<AppliedChange> changes;
  std::string deletions;
  std::string updates;
  for (const auto& [name, id] : before) {
    if (branches.contains(name)) continue;
    deletions += fmt::format("delete {}{}\n", prefix, name);
    changes.push_back({prefix + name, "deleted", "was " + id.substr(0, 12)});
  }
  for (const auto& [name, id] : branches) {
    if (before.contains(name) && before.at(name) == id) continue;
    if (name != one_line(name, kib))
      return Error{Code::invalid_argument, quote(name) + " is not the name of a branch",
                   "Rename it."};
    updates += fmt::format("update {}{} {}\n", prefix, name, id);
    changes.push_back(
        {prefix + name, before.contains(name) ? "modified" : "added", id.substr(0, 12)});
  }
  // Apart, since a branch a/b may take the place of a branch a.
  for (const std::string* orders : {&deletions, &updates})
    RETURN_IF_ERROR(update_refs(folder, *orders));
  return changes;
}

// The output of `git log` for the commits below `prefix` that the user's own refs lack.
std::string log_of_fetched(const std::string& folder, const std::string& prefix, Strings options) {
  options.insert(options.begin(), {"log", "--no-textconv", "--no-show-signature"});
  options.insert(options.end(), {"--glob=" + prefix + "*", "--not", "--branches",
                                 "--exclude=paddock/*", "--remotes"});
  return git_output(folder, options);
}

std::set<std::string> changed_submodules(const std::string& folder, const std::string& prefix) {
  const std::string log =
      log_of_fetched(folder, prefix, {"--format=", "--raw", "-z", "--no-renames", "--no-relative"});
  const Names fields = split(log, '\0');
  std::set<std::string> paths;
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2) {
    if (fields[index].find(" 160000 ") != std::string_view::npos) paths.emplace(fields[index + 1]);
  }
  return paths;
}

// The fetched commits may point to commits of submodules and to files of Git LFS.
Task<> fetch_referenced(const Transfer& transfer, std::string top, std::string prefix,
                        TransferView& view) {
  for (const auto& path : changed_submodules(top, prefix)) {
    Transfer inner = transfer;
    inner.local_path = fmt::format("{}/{}", top, path);
    if (!inner.path.empty()) inner.path += "/" + path;
    const bool is_here =
        real_path(inner.local_path) == inner.local_path && exists(inner.local_path + "/.git");
    const auto fetched = is_here ? co_await fetch_commits(inner) : Result<TransferView>(Error{});
    if (!fetched) {
      append_words(view.note,
                   "The commits of the submodule " + quote(path) + " stay in the sandbox.");
      continue;
    }
    auto changes = view.changes.value_or(std::vector<AppliedChange>());
    for (const auto& change : fetched->changes.value_or(std::vector<AppliedChange>()))
      append_words(changes.emplace_back(change).note, "in " + path);
    view.changes = std::move(changes);
    if (!fetched->note.empty()) append_words(view.note, fetched->note);
  }
  if (!log_of_fetched(top, prefix, {"-1", "--format=%H", "-G^oid sha256:[0-9a-f]{64}$"}).empty())
    append_words(view.note,
                 "The content of Git LFS files stays in the sandbox. `paddock apply` brings the "
                 "latest versions.");
}

}  // namespace

Task<Result<TransferView>> fetch_commits(Transfer transfer) {
  const std::string folder = real_path(transfer.local_path);
  if (git_output(folder, {"rev-parse", "--git-dir"}).empty())
    co_return Error{Code::invalid_argument, quote(folder) + " is not in a git repository of yours",
                    "Go to your checkout, or run `git init`."};
  const json::object which{{"sandbox", transfer.sandbox}};
  const auto sandbox =
      co_await transfer.invoke(operation_named("sandbox_get"), which, {.stop = transfer.stop});
  if (!sandbox) co_return sandbox.error();

  const auto bundle = nameless_file();
  if (!bundle) co_return bundle.error();
  const std::string top(trim(git_output(folder, {"rev-parse", "--show-toplevel"})));
  const json::object wanted{{"source", top.empty() ? folder : top},
                            {"known", encode(known_commits(folder))}};
  const auto take = [&](std::string_view piece) {
    return write_all(bundle->get(), piece, "the commits");
  };
  CO_RETURN_IF_ERROR(co_await receive(transfer, "commits_get", wanted, take, 0));
  const auto branches = unbundle(folder, *bundle);
  if (!branches) co_return branches.error();
  const std::string prefix = fetched_refs(text_in(*sandbox, "name"));
  auto changes = mirror_branches(folder, prefix, *branches);
  if (!changes) co_return changes.error();
  TransferView view{.local_path = transfer.local_path, .changes = *changes};
  if (!changes->empty() && !top.empty()) co_await fetch_referenced(transfer, top, prefix, view);
  co_return view;
}

}  // namespace paddock::client
