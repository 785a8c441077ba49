#include "features/browser/browser_handlers.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/browser.h"
#include "features/browser/browser.h"
#include "features/exec/job_output.h"
#include "features/files/pictures.h"
#include "features/history/recording.h"
#include "net/websocket.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

constexpr std::size_t max_commands = 100;

constexpr std::size_t max_screenshots = 4;

constexpr std::int64_t output_budget = mib;  // After it, each step gets a little.

Result<std::vector<Strings>> plan(const api::DriveBrowser& args) {
  if (args.commands.empty() || args.commands.size() > max_commands)
    return Error{Code::invalid_argument, "a call takes 1 to 100 commands",
                 "Begin with `open URL`."};
  std::vector<Strings> all;
  for (const auto& command : args.commands) {
    auto words = browser_arguments(command);
    if (!words) return words.error();
    all.push_back(std::move(*words));
  }
  return all;
}

void add_note(api::DriveBrowser::Reply& reply, const std::string& note) {
  if (reply.note.find(note) == std::string::npos) append_words(reply.note, note);
}

Task<> add_screenshot(const Workplace& place, std::string path, api::DriveBrowser::Reply& reply) {
  const auto absolute = co_await place.absolute(std::move(path));
  auto picture = co_await read_picture(place.handle(), absolute.value_or(""));
  if (!picture) co_return add_note(reply, picture.error().text());
  if (reply.images.size() == max_screenshots) reply.images.erase(reply.images.begin());
  reply.images.push_back(std::move(*picture));
}

Payload trace_of(const api::DriveBrowser& args, const api::DriveBrowser::Reply& reply,
                 bool is_batch) {
  json::object trace{{"kind", is_batch ? "browser_batch_trace" : "browser_exec_trace"}};
  json::array steps;
  for (const api::BrowserStep& step : reply.steps) {
    steps.emplace_back(json::object{{"kind", "individual_action"},
                                    {"cmd", step.command},
                                    {"stdout", step.out},
                                    {"stderr", step.err},
                                    {"exit_code", step.exit_code},
                                    {"step_index", std::ssize(steps)},
                                    {"duration_ms", step.duration_ms}});
  }
  if (is_batch)
    trace.insert({{"total_steps", std::ssize(args.commands)},
                  {"completed_steps", std::ssize(steps)},
                  {"success", reply.success},
                  {"duration_ms", reply.duration_ms}});
  trace["steps"] = std::move(steps);
  return {.kind = "browser_trace", .content = {std::move(trace)}};
}

class BrowserHandlers {
 public:
  BrowserHandlers(Sandboxes& sandboxes, History& history, Payloads& payloads)
      : sandboxes_(sandboxes), history_(history), payloads_(payloads) {}

  Task<Result<api::DriveBrowser::Reply>> run(Call& call, api::DriveBrowser args) const {
    auto planned = plan(args);
    if (!planned) co_return planned.error();
    const auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    const SandboxRecord& record = place->handle().sandbox()->record();
    CO_RETURN_IF_ERROR(expect_browser(record));
    api::DriveBrowser::Reply reply;
    const auto done = co_await perform(args, call, *place, std::move(*planned), reply);

    const bool is_batch = args.batch || args.commands.size() > 1;
    Execution execution{{is_batch ? "browser_batch" : "browser",
                         join(Names(args.commands.begin(), args.commands.end()), "\n"),
                         args.commands}};
    execution.success = done && reply.success;
    execution.duration_ms = reply.duration_ms;
    for (const api::BrowserStep& step : reply.steps) {
      execution.output = stacked({execution.output, step.out});
      execution.error = stacked({execution.error, step.err});
    }
    if (args.learn || args.include_trace) {
      const auto trace = co_await payloads_.add(call.caller, trace_of(args, reply, is_batch));
      if (!trace) add_note(reply, "The trace was not stored: " + trace.error().text());
      execution.payload_ref = trace ? trace->id : "";
      if (args.include_trace) reply.trace_ref = execution.payload_ref;
    }
    reply.execution_id =
        co_await record_execution(history_, call, record, args, std::move(execution));
    if (!done) co_return done.error();
    co_return reply;
  }

  Task<Result<Empty>> run(Call& call, api::AttachToBrowser args) const {
    const auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    CO_RETURN_IF_ERROR(expect_browser(place->handle().sandbox()->record()));
    const auto browser = co_await connect(call, place->handle());
    if (!browser) co_return browser.error();
    const auto client = co_await call.accept(Framing::untouched);
    const std::stop_callback on_stop(call.stop, [&] { (*browser)->abort(); });
    co_await splice(client, *browser);
    co_return Empty{};
  }

 private:
  Task<Result<>> perform(const api::DriveBrowser& args, Call& call, const Workplace& place,
                         std::vector<Strings> planned, api::DriveBrowser::Reply& reply) const {
    const auto start = Clock::now();
    std::int64_t room = output_budget;
    reply.success = true;
    for (std::size_t index = 0; index < planned.size() && !reply.timed_out &&
                                (reply.success || args.stop_on_error == false);
         ++index) {
      const Milliseconds left(
          std::max<std::int64_t>(1, (1000 * args.timeout_seconds) - milliseconds_since(start)));
      auto report =
          co_await run_browser(sandboxes_, place.handle(), planned[index], left, call.stop);
      if (!report) co_return report.error();
      call.mask.apply(*report);
      const JobView view = whole_view(*report, std::clamp(room, 4 * kib, wire::max_excerpt_bytes));
      room -= std::ssize(view.out) + std::ssize(view.err);
      reply.steps.push_back({args.commands[index], view.exit_code.value_or(-1), view.out, view.err,
                             view.duration_ms});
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

  // A connection on which Chromium has taken a WebSocket.
  Task<Result<std::shared_ptr<Stream>>> connect(Call& call, const SandboxHandle& handle) const {
    const auto asked = co_await run_browser(sandboxes_, handle, {"get", "cdp-url"}, 60s, call.stop);
    if (!asked) co_return asked.error();
    const Names parts = split(trim(asked->out.head.data), '/');
    const auto place = parts.size() > 2 ? HostPort::parse(parts[1]) : std::nullopt;
    if (!place)
      co_return Error{Code::unavailable,
                      "the browser does not start: " + one_line(asked->err.head.data, 500),
                      "Try a browser command."};
    const auto channel = handle.open();
    CO_RETURN_IF_ERROR(co_await wire::call(channel, wire::ConnectPort{place->port.value_or(80)}));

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

  Sandboxes& sandboxes_;
  History& history_;
  Payloads& payloads_;
};

}  // namespace

void register_browser_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history,
                               Payloads& payloads) {
  dispatcher.add(api::BrowserOperations{}, BrowserHandlers(sandboxes, history, payloads));
}

}  // namespace paddock
