#include "client/local_disk.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "client/transfers.h"

namespace paddock::client {
namespace {

constexpr std::size_t max_shown_changes = 1000;

Result<std::string> within(const Strings& allowed, std::string path) {
  if (path.starts_with("~/")) path.replace(0, 1, environment_variable("HOME"));
  const std::string real = path.find('\0') == std::string::npos ? real_path(path) : "";
  // What does not exist is resolved only as text, which could have uncovered a link.
  const bool settled = !real.empty() && real == real_path(real);
  for (const auto& folder : allowed) {
    if (settled && (folder == "/" || (real + "/").starts_with(folder + "/")))
      return path.ends_with('/') ? real + "/" : real;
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

  const Transfer transfer{remote, text_in(*normal, "sandbox"), text_in(*normal, "path"),
                          *local_path, observer.stop};
  const bool merges = member(*normal, "changes_only") == true;
  auto outwards = merges ? apply(transfer) : download(transfer);
  auto view = co_await (uploads ? upload(transfer, FolderUpload::checkout) : std::move(outwards));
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

Result<Invoker> with_local_disk(Invoker remote, Strings allowed) {
  // Some agents start their servers in /, which is no one's project.
  if (allowed.empty() && real_path(".") != "/") allowed.emplace_back(".");
  for (auto& folder : allowed) {
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
      return Error{Code::invalid_argument, quote(folder) + " is not a folder",
                   "Check --allow-dir."};
    }
    folder = real_path(folder);
  }
  return std::bind_front(&invoke_here, std::move(remote), std::move(allowed));
}

}  // namespace paddock::client
