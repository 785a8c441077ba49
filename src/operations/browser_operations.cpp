#include <fmt/core.h>

#include <algorithm>

#include "net/websocket.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/job_view.h"
#include "operations/masking.h"
#include "operations/pictures.h"
#include "operations/recording.h"
#include "operations/services.h"
#include "sandboxes/browser.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

constexpr std::size_t max_commands = 100;
constexpr std::size_t max_screenshots = 4;
constexpr std::int64_t output_budget = mib;  // After it, each step gets a little.

struct BrowserStep {
  std::string command;
  std::int64_t exit_code = 0;
  std::string out;
  std::string err;
  std::int64_t duration_ms = 0;

  static void describe(Fields<BrowserStep>& fields) {
    fields.required("command", &BrowserStep::command);
    fields.required("exit_code", &BrowserStep::exit_code);
    fields.required("stdout", &BrowserStep::out);
    fields.required("stderr", &BrowserStep::err);
    fields.required("duration_ms", &BrowserStep::duration_ms);
  }
};

struct DriveBrowser : InSandbox, Described {
  static constexpr OperationInfo info{
      .name = "sandbox_browser",
      .summary =
          "Drive Chromium with agent-browser commands, in a sandbox made with browser. `open URL`, "
          "then `snapshot -i` lists "
          "elements with refs, for `click @e1` or `fill @e2 \"text\"`; take a new snapshot after "
          "the page changes. Also `get text`, "
          "`wait`, `press`, `eval`, `screenshot` (shown to you) and `--help`. No shell reads a "
          "command. It reaches the sandbox's own "
          "localhost, and a fork keeps the open page.",
      .route = "POST /v1/sandboxes/{sandbox}/browser",
      .effect = Effect::runs};
  Strings commands;
  std::int64_t timeout_seconds = 60;
  std::optional<bool> stop_on_error;
  bool batch = false;
  bool learn = false;
  bool include_trace = false;

  struct Reply {
    std::vector<BrowserStep> steps;
    bool success = false;
    std::int64_t duration_ms = 0;
    bool timed_out = false;
    std::string note;
    std::vector<Picture> images;
    std::string execution_id;
    std::string trace_ref;

    static void describe(Fields<Reply>& fields) {
      fields.required(
          "steps", &Reply::steps,
          "Those that were tried, each with command, exit_code, stdout, stderr and duration_ms.");
      fields.required("success", &Reply::success, "Every command ran, and ended with code 0.");
      fields.required("duration_ms", &Reply::duration_ms, "Of them all.");
      fields.optional("timed_out", &Reply::timed_out,
                      "The time ran out. That step has the exit code -1.");
      fields.optional("note", &Reply::note,
                      "That the browser was restarted, or a connection was blocked.");
      fields.optional("images", &Reply::images,
                      "The last four screenshots. Over MCP they are image blocks.");
      fields.optional("execution_id", &Reply::execution_id, "Its entry in the history.");
      fields.optional("trace_ref", &Reply::trace_ref,
                      "With include_trace: a skill payload with the steps.");
    }
  };

  static void describe(Fields<DriveBrowser>& fields) {
    InSandbox::describe(fields);
    fields.required("commands", &DriveBrowser::commands, "1 to 100, run in order.")
        .max_bytes(120'000);
    fields
        .optional("timeout_seconds", &DriveBrowser::timeout_seconds, "For all of them. Default 60.")
        .range(1, 3600);
    fields.optional("stop_on_error", &DriveBrowser::stop_on_error,
                    "End at the first that fails. Default true.");
    Described::describe(fields);
    fields.optional("batch", &DriveBrowser::batch, "Record even one command as a batch.");
    fields.optional("learn", &DriveBrowser::learn, "Store a trace with its entry in the history.");
    fields.optional("include_trace", &DriveBrowser::include_trace,
                    "Store a trace, and return its address.");
  }

  [[nodiscard]] Result<std::vector<Strings>> plan() const {
    if (commands.empty() || commands.size() > max_commands)
      return Error{Code::invalid_argument, "a call takes 1 to 100 commands",
                   "Begin with `open URL`."};
    std::vector<Strings> all;
    for (const auto& command : commands) {
      auto words = browser_arguments(command);
      if (!words) return words.error();
      all.push_back(std::move(*words));
    }
    return all;
  }

  static void add_note(Reply& reply, const std::string& note) {
    if (reply.note.find(note) == std::string::npos)
      reply.note.append(reply.note.empty() ? "" : " ").append(note);
  }

  static Task<> add_screenshot(const Workplace& place, std::string path, Reply& reply) {
    const auto absolute = co_await place.absolute(std::move(path));
    auto picture = co_await read_picture(place.visit(), absolute.value_or(""));
    if (!picture) co_return add_note(reply, picture.error().text());
    if (reply.images.size() == max_screenshots) reply.images.erase(reply.images.begin());
    reply.images.push_back(std::move(*picture));
  }

  Task<Result<>> perform(Call& call, const Workplace& place, std::vector<Strings> planned,
                         Reply& reply) const {
    const auto start = Clock::now();
    std::int64_t room = output_budget;
    reply.success = true;
    for (std::size_t index = 0;
         index < planned.size() && !reply.timed_out && (reply.success || stop_on_error == false);
         ++index) {
      const Milliseconds left(
          std::max<std::int64_t>(1, (1000 * timeout_seconds) - milliseconds_since(start)));
      auto report =
          co_await run_browser(call.sandboxes, place.visit(), planned[index], left, call.stop);
      if (!report) co_return report.error();
      call.mask.apply(*report);
      const JobView view = whole_view(*report, std::clamp(room, 4 * kib, wire::max_excerpt_bytes));
      room -= std::ssize(view.out) + std::ssize(view.err);
      reply.steps.push_back(
          {commands[index], view.exit_code.value_or(-1), view.out, view.err, view.duration_ms});
      reply.success = reply.success && view.exit_code == 0;
      reply.timed_out = view.timed_out;
      reply.duration_ms = milliseconds_since(start);
      add_note(reply, view.note);
      // A page's text can say that too.
      const auto path =
          std::ranges::count(planned[index], "screenshot") > 0 ? screenshot_path(view.out) : "";
      if (!path.empty()) co_await add_screenshot(place, path, reply);
    }
    co_return Result<>();
  }

  [[nodiscard]] Payload trace_of(const Reply& reply, bool is_batch) const {
    json::object trace{{"kind", is_batch ? "browser_batch_trace" : "browser_exec_trace"}};
    json::array steps;
    for (const BrowserStep& step : reply.steps) {
      steps.emplace_back(json::object{{"kind", "individual_action"},
                                      {"cmd", step.command},
                                      {"stdout", step.out},
                                      {"stderr", step.err},
                                      {"exit_code", step.exit_code},
                                      {"step_index", std::ssize(steps)},
                                      {"duration_ms", step.duration_ms}});
    }
    if (is_batch)
      trace.insert({{"total_steps", std::ssize(commands)},
                    {"completed_steps", std::ssize(steps)},
                    {"success", reply.success},
                    {"duration_ms", reply.duration_ms}});
    trace["steps"] = std::move(steps);
    return {.kind = "browser_trace", .content = {std::move(trace)}};
  }

  static Task<Result<Reply>> run(Call& call, DriveBrowser args) {
    auto planned = args.plan();
    if (!planned) co_return planned.error();
    const auto place =
        co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox, call.stop, false);
    if (!place) co_return place.error();
    const SandboxRecord& record = place->visit().sandbox()->record;
    if (auto there = expect_browser(record); !there) co_return there.error();
    Reply reply;
    const auto done = co_await args.perform(call, *place, std::move(*planned), reply);

    const bool is_batch = args.batch || args.commands.size() > 1;
    Execution execution{{is_batch ? "browser_batch" : "browser",
                         join(Names(args.commands.begin(), args.commands.end()), "\n"),
                         args.commands}};
    execution.success = done && reply.success;
    execution.duration_ms = reply.duration_ms;
    for (const BrowserStep& step : reply.steps) {
      execution.output = stacked({execution.output, step.out});
      execution.error = stacked({execution.error, step.err});
    }
    if (args.learn || args.include_trace) {
      const auto trace =
          co_await call.services.skills.add_payload(call.caller, args.trace_of(reply, is_batch));
      if (!trace) add_note(reply, "The trace was not stored: " + trace.error().text());
      execution.payload_ref = trace ? trace->id : "";
      if (args.include_trace) reply.trace_ref = execution.payload_ref;
    }
    reply.execution_id = co_await record_execution(call, record, args, std::move(execution));
    if (!done) co_return done.error();
    co_return reply;
  }
};

struct AttachToBrowser : InSandbox {
  static constexpr OperationInfo info{.name = "browser_cdp",
                                      .summary =
                                          "A WebSocket to the browser's DevTools protocol, for "
                                          "Playwright's connectOverCDP and the like.",
                                      .route = "GET /v1/sandboxes/{sandbox}/cdp",
                                      .effect = Effect::runs,
                                      .shape = Shape::duplex};
  using Reply = Empty;

  // A connection on which Chromium has taken a WebSocket.
  static Task<Result<std::shared_ptr<Stream>>> connect(Call& call, const Visit& visit) {
    const auto asked =
        co_await run_browser(call.sandboxes, visit, {"get", "cdp-url"}, 60s, call.stop);
    if (!asked) co_return asked.error();
    const Names parts = split(trim(asked->out.head.data), '/');
    const auto place = parts.size() > 2 ? HostPort::parse(parts[1]) : std::nullopt;
    if (!place)
      co_return Error{Code::unavailable,
                      "the browser does not start: " + one_line(asked->err.head.data, 500),
                      "Try a browser command."};
    const auto channel = visit.open();
    if (auto opened = co_await wire::call(channel, wire::ConnectPort{place->port.value_or(80)});
        !opened)
      co_return opened.error();

    const Alarm time_limit(after(30s), [&] { channel->abort(); });
    http::Headers headers = {websocket::request_headers()};
    headers.lines.emplace_back("Host", place->text());
    std::ignore = co_await channel->write(
        fmt::format("GET {} HTTP/1.1\r\n{}\r\n", Target{{parts.begin() + 2, parts.end()}}.text(),
                    headers.text()));
    http::Reader reader(*channel, http::Reader::Kind::responses);
    const auto head = co_await reader.read_head();
    if (!head || head->status != 101)
      co_return Error{Code::unavailable, "the browser refused the connection", "Try again."};
    co_return with_prefix(channel, reader.take_buffered());
  }

  static Task<Result<Reply>> run(Call& call, AttachToBrowser args) {
    const auto place =
        co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox, call.stop, false);
    if (!place) co_return place.error();
    if (auto there = expect_browser(place->visit().sandbox()->record); !there)
      co_return there.error();
    const auto browser = co_await connect(call, place->visit());
    if (!browser) co_return browser.error();
    const auto client = co_await call.accept(Framing::untouched);
    const std::stop_callback on_stop(call.stop, [&] { (*browser)->abort(); });
    co_await splice(client, *browser);
    co_return Empty{};
  }
};

}  // namespace

std::vector<Operation> browser_operations() {
  return {declare<DriveBrowser>(), declare<AttachToBrowser>()};
}

}  // namespace paddock
