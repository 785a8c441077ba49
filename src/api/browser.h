#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/picture.h"

namespace paddock::api {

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
        .audited()
        .headline()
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
};

using BrowserOperations = OperationList<DriveBrowser, AttachToBrowser>;

}  // namespace paddock::api
