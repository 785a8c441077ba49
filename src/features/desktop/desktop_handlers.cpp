#include "features/desktop/desktop_handlers.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/desktop.h"
#include "base/ids.h"
#include "builtin_images/recipes.h"
#include "features/desktop/desktop.h"
#include "features/files/pictures.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

// The pause lets programs draw what the action has changed.
constexpr auto act_then_look = R"(
file=$1
shift
[ $# = 0 ] || { xdotool "$@" && sleep 0.3; } || exit
exec scrot --overwrite --pointer "$file")";

class DesktopHandlers {
 public:
  DesktopHandlers(Sandboxes& sandboxes, Shares& shares) : sandboxes_(sandboxes), shares_(shares) {}

  Task<Result<api::UseDesktop::Reply>> run(Call& call, api::UseDesktop args) const {
    const auto words = xdotool_arguments(args);
    if (!words) co_return words.error();
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const SandboxPtr& sandbox = handle->sandbox();
    if (!sandbox->record().image.environment.contains(desktop_variable)) {
      co_return Error{Code::conflict,
                      fmt::format("{} has no desktop, since its image is {}",
                                  sandbox->record().name, sandbox->record().image_name),
                      "Create a sandbox with desktop set to true."};
    }
    co_await wait_for_setup(sandbox, after(40s), call.stop);

    const std::string id = new_id("job");
    const std::string file = fmt::format("/dev/shm/.{}.png", id);
    wire::RunJob job{.id = id,
                     .command = "desktop " + args.action,
                     .cwd = "/",
                     .timeout_ms = 120'000,
                     .user = work_context_of(sandboxes_.profiles, sandbox->record()).user,
                     .argv = {"/bin/sh", "-c", act_then_look, "sh", file}};
    job.argv.insert(job.argv.end(), words->begin(), words->end());
    const auto report = co_await execute(sandboxes_, *handle, std::move(job), call.stop, {});
    if (!report) co_return report.error();
    const std::string said = one_line(trim(report->err.head.data), 500);
    if (report->state.exit_code != 0)
      co_return Error{Code::unavailable, "the desktop did not do that: " + said,
                      "Check the operands, and the sandbox's logs."};
    const auto picture = co_await read_picture(*handle, file);
    std::ignore = co_await handle->ask(wire::RemoveFile{file});
    if (!picture) co_return picture.error();
    const auto share = co_await viewer(sandbox);
    if (!share) co_return share.error();
    co_return api::UseDesktop::Reply{{*picture}, shares_.sign_in_url(*share, call.caller), said};
  }

 private:
  Task<Result<Share>> viewer(SandboxPtr sandbox) const {
    const auto shares = shares_of(sandbox->record());
    const auto found = std::ranges::find(shares, desktop_port, &Share::port);
    if (found != shares.end()) co_return *found;
    co_return co_await shares_.open(sandbox, desktop_port, ShareAccess::private_to_workspace);
  }

  Sandboxes& sandboxes_;
  Shares& shares_;
};

}  // namespace

void register_desktop_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Shares& shares) {
  dispatcher.add(api::DesktopOperations{}, DesktopHandlers(sandboxes, shares));
}

}  // namespace paddock
