#include "cli/remote_command.h"

#include <csignal>

#include "api/catalog.h"
#include "base/files.h"
#include "base/utf8.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "crypto/base64.h"
#include "os/process.h"
#include "os/standard_input.h"

namespace paddock::cli {
namespace {

constexpr int timed_out = 124;  // As timeout(1) has it.

struct Attachment {
  ClientPtr client;
  std::string sandbox;
  bool show_output = true;
  std::unique_ptr<StandardInput> input;
  std::stop_source stop;
  bool output_closed = false;
  bool has_terminal = false;
};

Task<> forward_input(std::shared_ptr<Attachment> attachment, Stream& input, std::string job) {
  for (bool open = true; open;) {
    std::string bytes;
    open = (co_await input.read(bytes, chunk_bytes)).value_or(0) > 0;
    const json::object arguments{{"sandbox", attachment->sandbox},
                                 {"job", job},
                                 {"content", to_base64(bytes)},
                                 {"encoding", "base64"},
                                 {"close", !open}};
    if (!co_await call(attachment->client, "job_feed", arguments)) break;
  }
}

// Polled, since the event loop would make a signal interrupt every blocking call.
Task<> forward_size(std::shared_ptr<Attachment> attachment, std::string job) {
  for (json::value told;; co_await sleep_for(100ms)) {
    const json::value size = encode(terminal_size());
    if (std::exchange(told, size) == size) continue;
    const json::object arguments{
        {"sandbox", attachment->sandbox}, {"job", job}, {"terminal", size}};
    if (!co_await call(attachment->client, "job_feed", arguments)) break;
  }
}

Task<> on_event(std::shared_ptr<Attachment> attachment, wire::Event event) {
  if (event.kind == "started" && attachment->input) {
    spawn(forward_input(attachment, attachment->input->stream(), event.bytes.data));
  }
  if (event.kind == "started" && attachment->has_terminal)
    spawn(forward_size(attachment, event.bytes.data));
  if (!attachment->show_output || (event.kind != "stdout" && event.kind != "stderr")) co_return;
  // When the reader of our output has had enough, as `head` does, so has the command.
  if (!write_all(event.kind == "stdout" ? STDOUT_FILENO : STDERR_FILENO, event.bytes.data)) {
    attachment->output_closed = true;
    attachment->stop.request_stop();
  }
}

}  // namespace

Interruption::Interruption() { spawn(watch(state_)); }

Task<> Interruption::watch(std::shared_ptr<State> state) {
  state->exit_code = 128 + co_await termination_signal();
  state->stop.request_stop();
}

Result<json::object> exec_arguments(const ParsedArgs& args) {
  std::string command = args.command.size() == 1 ? args.command[0] : shell_line(args.command);

  if (command.empty()) command = "[ -x /bin/bash ] && exec bash; exec sh";
  if (valid_utf8_prefix(command) < command.size()) {
    return Error{Code::invalid_argument, "the command is not UTF-8", "Pass such bytes on stdin."};
  }
  json::object arguments = given(args, {"cwd"});
  if (args.has("tty")) {
    arguments["terminal"] = encode(terminal_size());
  }
  if (args.has("timeout") || !args.has("tty")) {
    const auto seconds = args.has("timeout") ? seconds_in(args, "timeout") : 3600;
    if (!seconds) return seconds.error();
    arguments["timeout_seconds"] = *seconds;
  }
  arguments["command"] = command;
  arguments["host"] = args.has("host");
  arguments["secrets"] = encode(args.all("secret"));
  arguments["env"] = encode(variables_in(args));
  return arguments;
}

Task<Result<int>> run_attached(ParsedArgs args, ClientPtr client, json::object arguments,
                               Interruption interruption) {
  const Common& common = args;
  const auto attachment = std::make_shared<Attachment>();
  attachment->client = client;
  attachment->sandbox = string_of(arguments["sandbox"]);
  attachment->has_terminal = args.has("tty");
  attachment->show_output = !common.json;
  if (::isatty(STDIN_FILENO) == 0 || args.has("interactive") || args.has("tty"))
    attachment->input = std::make_unique<StandardInput>();
  std::optional<RawTerminal> raw;
  if (args.has("tty")) raw.emplace();
  const std::stop_callback pass_on(interruption.token(), [&] { attachment->stop.request_stop(); });

  arguments["stream_output"] = true;
  arguments["keep_stdin_open"] = attachment->input != nullptr;
  const auto result = co_await client->invoke(
      operation_named("sandbox_exec"), std::move(arguments),
      {attachment->stop.get_token(), std::bind_front(&on_event, attachment)});
  if (attachment->input) attachment->input->release();
  raw.reset();

  if (interruption.token().stop_requested()) co_return interruption.exit_code();
  if (attachment->output_closed) co_return 128 + SIGPIPE;
  if (!result) co_return result.error();
  if (common.json) print_json(*result);
  if (const auto note = string_of(member(*result, "note")); !note.empty() && !common.json)
    remark(note);
  if (member(*result, "timed_out") == true) {
    remark("the command was killed at its time limit");
    co_return timed_out;
  }
  co_return static_cast<int>(
      decode<std::int64_t>(member(*result, "exit_code")).value_or(own_failure));
}

}  // namespace paddock::cli
