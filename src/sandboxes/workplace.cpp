#include "sandboxes/workplace.h"

#include "sandboxes/setup.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

// Well within the minute after which many clients give up.
constexpr auto setup_patience = 30s;

bool starts_at_home(const std::string& path) { return path == "~" || path.starts_with("~/"); }

}  // namespace

Result<std::string> sandbox_path(const std::string& path, const std::string& folder,
                                 const std::string& home) {
  if (path.find('\0') != std::string::npos)
    return Error{Code::invalid_argument, "the path holds a NUL byte", "Remove it."};
  if (path.starts_with('/')) return path;
  if (starts_at_home(path)) return home + path.substr(1);
  const std::string start = folder.empty() ? wire::workspace_path : folder;
  if (path.empty() || path == ".") return start;
  return start + (start.ends_with('/') ? "" : "/") + path.substr(path.starts_with("./") ? 2 : 0);
}

Task<Result<Account>> account_in(const SandboxHandle& handle, std::string user) {
  const auto users =
      co_await handle.ask(wire::ReadFile{.path = "/etc/passwd", .max_bytes = 4 * mib});
  if (!users && users.error().code != Code::not_found) co_return users.error();
  co_return find_account(user, users ? users->content.data : "", "");
}

Task<Result<Workplace>> Workplace::enter(Sandboxes& sandboxes, Caller caller, std::string reference,
                                         std::stop_token stop, ActAs user, IfStopped if_stopped) {
  auto handle =
      co_await sandboxes.acquire_running(std::move(caller), std::move(reference), stop, if_stopped);
  if (!handle) co_return handle.error();
  const SandboxPtr sandbox = handle->sandbox();
  const WorkContext context = work_context_of(sandboxes.profiles, sandbox->record());
  if (user == ActAs::root || (context.user.empty() && context.workdir.empty()))
    co_return Workplace(std::move(*handle));

  Workplace place(std::move(*handle));
  place.user_ = context.user;
  place.workdir_ = context.workdir;
  const auto has_them = [&] {
    return sandbox->setup.phase != wire::SetupPhase::creating ||
           sandbox->record().status != Status::running || stop.stop_requested();
  };
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  co_await sandbox->changed.wait_until(has_them, after(setup_patience));
  if (stop.stop_requested()) co_return call_cancelled();
  co_return place;
}

Task<Result<>> Workplace::use_home_of(std::string user) {
  const auto account = co_await account_in(handle_, user.substr(0, user.find(':')));
  if (!account) co_return account.error();
  home_ = account->home.starts_with('/') ? account->home : "/";
  co_return Result<>();
}

Task<Result<std::string>> Workplace::absolute(std::string path) const {
  if (!home_.empty()) co_return sandbox_path(path, home_, home_);
  if (starts_at_home(path) && !user_.empty()) {
    const auto account = co_await account_in(handle_, user_);
    if (!account) co_return account.error();
    co_return sandbox_path(path, workdir_, account->home);
  }
  if (path.starts_with('/') || workdir_.empty()) co_return sandbox_path(path);
  // Commands too run in the workspace while there is no workdir.
  const auto folder = co_await handle_.ask(wire::StatFile{workdir_});
  co_return sandbox_path(path, folder && folder->type == "directory" ? workdir_ : "");
}

}  // namespace paddock
