#include "client/local_disk.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "client/commits.h"
#include "client/transfers.h"

namespace paddock::client {
namespace {

constexpr std::size_t max_shown_changes = 1000;

// Both are real paths.
bool holds(const std::string& folder, const std::string& path) {
  return folder == "/" || (path + "/").starts_with(folder + "/");
}

std::string with_home(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, environment_variable("HOME"));
  return path;
}

// An agent may start us without HOME, or through sudo.
bool holds_home(const std::string& folder) {
  Strings homes{"/", environment_variable("HOME", "/")};
  for (const uid_t user :
       {::getuid(),
        static_cast<uid_t>(parse_integer(environment_variable("SUDO_UID")).value_or(::getuid()))}) {
    const passwd* entry = ::getpwuid(user);  // NOLINT(concurrency-mt-unsafe): one thread so far.
    if (entry != nullptr) homes.emplace_back(entry->pw_dir);
  }
  return std::ranges::any_of(homes,
                             [&](const auto& home) { return holds(folder, real_path(home)); });
}

Result<std::string> within(const Strings& allowed, std::string path) {
  if (allowed.empty()) {
    return Error{
        Code::denied,
        "`paddock mcp` was started in the home folder or above it, and so may use no folder",
        "Ask the user to start it in the project, or with --allow-dir FOLDER."};
  }
  path = with_home(std::move(path));
  const auto holds_working_folder = [here = real_path(".")](const auto& folder) {
    return holds(folder, here);
  };
  if (!path.starts_with('/') && std::ranges::none_of(allowed, holds_working_folder))
    path = allowed[0] + "/" + path;
  const std::string real = path.find('\0') == std::string::npos ? real_path(path) : "";
  // What does not exist is resolved only as text, which could have uncovered a link.
  const bool settled = !real.empty() && real == real_path(real);
  for (const auto& folder : allowed) {
    if (settled && holds(folder, real)) return path.ends_with('/') ? real + "/" : real;
  }
  return Error{Code::denied,
               fmt::format("{} is outside the folders that `paddock mcp` may use ({})", quote(path),
                           join(Names(allowed.begin(), allowed.end()), ", ")),
               "Use a path in there, or ask the user to start it with --allow-dir."};
}

Task<Result<json::value>> invoke_here(Invoker remote, Strings allowed, const Operation& operation,
                                      json::value arguments, Observer observer) {
  const bool uploads = operation.info.name == "sandbox_upload";
  if (!uploads && operation.info.name != "sandbox_download")
    co_return co_await remote(operation, std::move(arguments), std::move(observer));
  const auto normal = operation.normalize(arguments);
  if (!normal) co_return normal;
  const auto local_path = within(allowed, text_in(*normal, "local_path"));
  if (!local_path) co_return local_path.error();

  const Transfer transfer{
      remote, text_in(*normal, "sandbox"),    text_in(*normal, "path"), *local_path, observer.stop,
      {},     member(*normal, "host") == true};
  const bool merges = member(*normal, "changes_only") == true;
  Result<TransferView> view;
  if (uploads && merges) {
    view = co_await push(transfer);
  } else if (uploads) {
    view = co_await upload(transfer, FolderUpload::checkout);
  } else if (member(*normal, "commits") == true) {
    view = co_await fetch_commits(transfer);
  } else if (merges) {
    view = co_await apply(transfer);
  } else {
    view = co_await download(transfer);
  }
  if (!view) co_return view.error();
  if (auto& changes = view->changes) {
    std::ranges::sort(*changes, {}, [](const AppliedChange& one) {
      return std::pair(one.change != "conflict", std::string_view(one.path));
    });
    changes->resize(std::min(changes->size(), max_shown_changes));
  }
  co_return encode(*view);
}

}  // namespace

Result<Invoker> with_local_disk(Invoker remote, Strings allowed, bool never_home) {
  // What an editor has not filled in, since no project is open.
  std::erase_if(allowed,
                [](const auto& folder) { return folder.empty() || folder.starts_with("${"); });
  never_home = never_home || allowed.empty();
  if (allowed.empty()) allowed.emplace_back(".");
  for (auto& folder : allowed) {
    folder = with_home(folder);
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
      return Error{Code::invalid_argument, quote(folder) + " is not a folder",
                   "Check --allow-dir."};
    }
    folder = real_path(folder);
  }
  if (never_home) std::erase_if(allowed, &holds_home);
  return std::bind_front(&invoke_here, std::move(remote), std::move(allowed));
}

}  // namespace paddock::client
