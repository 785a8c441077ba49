#include "features/browser/browser.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "base/shell_words.h"
#include "builtin_images/recipes.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::string_view restart_mark = "paddock: restarted\n";

// The words are its arguments, so the shell never reads them. A daemon whose browser has gone is
// ended too, or it would answer for pages that are no more.
constexpr auto launcher = R"sh(
own=$AGENT_BROWSER_SOCKET_DIR
export AGENT_BROWSER_SCREENSHOT_DIR=$PWD
if [ -e "$own/unused" ]; then # A template has opened it, without any options, fonts or settings.
  [ "$(find /var/lib/dpkg/status agent-browser.json ~/.agent-browser/config.json \
    -cnewer "$own/unused" 2>/dev/null)" ] && as_opened=no
  case " $* " in *" --"*) as_opened=no ;; esac
  rm -f "$own/unused"
  [ -z "${as_opened-}" ] || { agent-browser close >/dev/null 2>&1; rm -f "$own/chromium.id"; }
fi
case " $* " in *" --session"[\ =]*) # Only the default session is watched.
  id=$(cat "$own/chromium.id" 2>/dev/null)
  agent-browser "$@"
  code=$?
  if [ -n "$id" ]; then echo "$id" >"$own/chromium.id"; else rm -f "$own/chromium.id"; fi
  exit $code ;;
esac
if [ -e "$own/chromium.id" ] && read -r id <"$own/chromium.id" && [ ! -e "/proc/$id/exe" ]; then
  echo "paddock: restarted" >&2
  agent-browser close >/dev/null 2>&1
  rm -f "$own/chromium.id"
fi
case $1 in close | quit | exit) rm -f "$own/chromium.id" ;; esac
exec agent-browser "$@")sh";

}  // namespace

Result<Strings> browser_arguments(std::string_view line) {
  auto words = split_words(line);
  if (!words) return words;
  if (!words->empty() && words->front() == "agent-browser") words->erase(words->begin());
  if (!words->empty() && line.find('\0') == std::string_view::npos) return words;
  return Error{Code::invalid_argument, "a browser command is empty, or holds a NUL byte",
               "Begin with `open URL`, then `snapshot -i`."};
}

Result<> expect_browser(const SandboxRecord& record) {
  if (record.image.environment.contains(browser_variable)) return {};
  return Error{
      Code::conflict,
      fmt::format("{} has no browser, since its image is {}", record.name, record.image_name),
      "Create a sandbox with the profile browser-python, or with browser set to true."};
}

Task<Result<wire::JobReport>> run_browser(Sandboxes& sandboxes, const SandboxHandle& handle,
                                          Strings arguments, Milliseconds timeout,
                                          std::stop_token stop) {
  wire::RunJob job{.id = new_id("job"),
                   .command = "agent-browser " + arguments[0],
                   .cwd = wire::workspace_path,
                   .timeout_ms = timeout.count(),
                   .argv = {"/bin/sh", "-c", launcher, "sh"},
                   .spare_descendants = true};
  job.argv.insert(job.argv.end(), arguments.begin(), arguments.end());
  apply_work_context(work_context_of(sandboxes.profiles, handle.sandbox()->record()), job);
  auto report = co_await execute(sandboxes, handle, std::move(job), std::move(stop), {});
  if (report && report->err.head.data.starts_with(restart_mark)) {
    report->err.head.data.erase(0, restart_mark.size());
    report->state.notes.emplace_back(
        "The browser had crashed or been ended, and was restarted. Its pages are gone: open them "
        "again.");
  }
  co_return report;
}

Task<Result<>> prepare_browser(Sandboxes& sandboxes, const SandboxHandle& handle) {
  wire::RunJob job{
      .id = new_id("job"),
      .command = R"(agent-browser open about:blank && : >"$AGENT_BROWSER_SOCKET_DIR/unused")",
      .cwd = wire::workspace_path,
      .timeout_ms = Milliseconds(5min).count(),
      .spare_descendants = true};
  apply_work_context(work_context_of(sandboxes.profiles, handle.sandbox()->record()), job);
  const auto report = co_await execute(sandboxes, handle, std::move(job), {}, {});
  if (!report) co_return report.error();
  if (report->state.exit_code == 0) co_return Result<>();
  co_return Error{
      Code::conflict, "the browser does not start: " + one_line(report->err.head.data, 300), {}};
}

std::string screenshot_path(std::string_view output) {
  constexpr std::string_view mark = "Screenshot saved to ";
  const auto line = output.substr(0, output.find('\n'));
  const auto start = line.find(mark);
  return std::string(start == std::string_view::npos ? "" : trim(line.substr(start + mark.size())));
}

}  // namespace paddock
