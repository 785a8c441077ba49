#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "images/recipes.h"
#include "operations/catalog.h"
#include "operations/job_view.h"
#include "operations/pictures.h"
#include "operations/services.h"
#include "sandboxes/desktop.h"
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

struct UseDesktop : InSandbox, DesktopAction {
  static constexpr OperationInfo info{
      .name = "sandbox_desktop",
      .summary =
          "Use the 1280 by 800 desktop of a sandbox made with desktop. Each action answers with a "
          "screenshot, and with a URL "
          "where a person can watch and take over. Programs that a command starts appear on it.",
      .route = "POST /v1/sandboxes/{sandbox}/desktop",
      .effect = Effect::runs};

  struct Reply {
    std::vector<Picture> images;
    std::string url;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("images", &Reply::images, "The screenshot. Over MCP it is an image block.");
      fields.required("url", &Reply::url,
                      "Signs a browser in to noVNC, on a private share. It works for an hour.");
      fields.optional("note", &Reply::note,
                      "What xdotool had to say, such as of a key that it does not know.");
    }
  };

  static void describe(Fields<UseDesktop>& fields) {
    using Self = DesktopAction;
    InSandbox::describe(fields);
    fields.required("action", &Self::action, "What to do.")
        .one_of({"screenshot", "click", "type", "key", "scroll", "drag"});
    fields
        .optional(
            "x", &Self::x,
            "For click, scroll and drag: pixels from the left. Default: where the pointer is.")
        .range(0, 10'000);
    fields.optional("y", &Self::y, "Pixels from the top.").range(0, 10'000);
    fields.optional("to_x", &Self::to_x, "Where a drag ends.").range(0, 10'000);
    fields.optional("to_y", &Self::to_y, "Likewise.").range(0, 10'000);
    fields.optional("button", &Self::button, "Default left.").one_of({"left", "middle", "right"});
    fields.optional("count", &Self::count, "Of clicks. Default 1.").range(1, 3);
    fields.optional("text", &Self::text, "What to type.").max_bytes(4000);
    fields.optional("key", &Self::key, "Keys with spaces between them, such as ctrl+l or Return.")
        .max_bytes(500);
    fields.optional("direction", &Self::direction, "Of scroll. Default down.")
        .one_of({"up", "down", "left", "right"});
    fields.optional("amount", &Self::amount, "Notches of the wheel. Default 3.").range(1, 100);
  }

  static Task<Result<Share>> viewer(Call& call, SandboxPtr sandbox) {
    const auto& shares = sandbox->record.shares;
    const auto found = std::ranges::find(shares, desktop_port, &Share::port);
    if (found != shares.end()) co_return *found;
    co_return co_await call.services.shares.open(sandbox, desktop_port, true);
  }

  static Task<Result<Reply>> run(Call& call, UseDesktop args) {
    const auto words = xdotool_arguments(args);
    if (!words) co_return words.error();
    const auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const SandboxPtr& sandbox = visit->sandbox();
    if (!sandbox->record.image.environment.contains(desktop_variable)) {
      co_return Error{Code::conflict,
                      fmt::format("{} has no desktop, since its image is {}", sandbox->record.name,
                                  sandbox->record.image_name),
                      "Create a sandbox with desktop set to true."};
    }
    co_await wait_for_setup(sandbox, after(40s), call.stop);

    const std::string id = new_id("job");
    const std::string file = fmt::format("/dev/shm/.{}.png", id);
    wire::RunJob job{.id = id,
                     .command = "desktop " + args.action,
                     .cwd = "/",
                     .timeout_ms = 120'000,
                     .user = profile_of(call.sandboxes.profiles, sandbox->record.profile).user,
                     .argv = {"/bin/sh", "-c", act_then_look, "sh", file}};
    job.argv.insert(job.argv.end(), words->begin(), words->end());
    const auto report = co_await execute(call.sandboxes, *visit, std::move(job), call.stop, {});
    if (!report) co_return report.error();
    const std::string said = one_line(trim(report->err.head.data), 500);
    if (report->state.exit_code != 0)
      co_return Error{Code::unavailable, "the desktop did not do that: " + said,
                      "Check the operands, and the sandbox's logs."};
    const auto picture = co_await read_picture(*visit, file);
    std::ignore = co_await visit->ask(wire::RemoveFile{file});
    if (!picture) co_return picture.error();
    const auto share = co_await viewer(call, sandbox);
    if (!share) co_return share.error();
    co_return Reply{{*picture}, call.services.shares.sign_in_url(*share, call.caller), said};
  }
};

}  // namespace

std::vector<Operation> desktop_operations() { return {declare<UseDesktop>()}; }

}  // namespace paddock
