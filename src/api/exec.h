#pragma once

// Running a command: a line for the shell, or a managed command.

#include "api/common_arguments.h"
#include "api/job_view.h"
#include "api/operation.h"
#include "wire/guest_protocol.h"

namespace paddock::api {

struct CommandCall : InSandbox, Described {
  using Reply = JobView;
  std::string command;
  std::string cwd;
  std::string input;
  StringMap env;
  Strings secrets;
  std::optional<std::int64_t> timeout_seconds;
  bool background = false;
  std::int64_t max_output_bytes = wire::max_excerpt_bytes;
  bool host = false;
  bool start = false;
  std::string default_cwd;
  bool stream_output = false;
  bool keep_stdin_open = false;
  std::optional<wire::TerminalSize> terminal;
  std::string user;
  std::string label;
  std::optional<std::int64_t> timeout_ms;
  bool follow = false;  // It runs in the background, and the call follows it there.

  template <class Arguments>
  static void describe_place_and_time(Fields<Arguments>& fields) {
    fields
        .optional("cwd", &CommandCall::cwd,
                  "Where it runs. Default: the profile's workdir, or /workspace.")
        .max_bytes(max_path_bytes);
    fields
        .optional(
            "timeout_seconds", &CommandCall::timeout_seconds,
            "Then it is killed, with all that it started. Default 600; none in the background.")
        .range(1, max_timeout_seconds);
    fields.optional("background", &CommandCall::background,
                    "Return at once, with a job to read or wait for.");
  }
};

struct Exec : CommandCall {
  static constexpr OperationInfo info{
      .name = "sandbox_exec",
      .summary =
          "Run a shell command in a fresh `bash -lc`, as root or the profile's user: cd and "
          "variables do not carry over. Returns its exit code and output; long output keeps its "
          "head and tail, and the job holds the rest. Use background for a server, or for anything "
          "that takes more than about a minute. If the call times out, the command runs on, and a "
          "later call gives its result.",
      .route = "POST /v1/sandboxes/{sandbox}/exec",
      .effect = Effect::runs};
  std::string language;

  static void describe(Fields<Exec>& fields) {
    InSandbox::describe(fields);
    fields.required("command", &Exec::command, "The command line.").audited().headline();
    describe_place_and_time(fields);
    fields.optional("stdin", &Exec::input, "Text for its standard input, which is then closed.")
        .sensitive(Display::size_only)
        .max_bytes(wire::max_file_bytes);
    fields.optional("env", &Exec::env, "More variables, for this command only. Never recorded.")
        .sensitive()
        .max_bytes(200 * kib);
    fields
        .optional(
            "secrets", &Exec::secrets,
            "Secrets from the vault, for this command only. With NAME, $NAME is a placeholder that "
            "works in the "
            "headers of HTTPS requests to the secret's hosts. NAME:MODE asks for another way.")
        .max_bytes(4 * kib);
    add_output_limit(fields, &CommandCall::max_output_bytes);
    Described::describe(fields);
    fields.optional("host", &Exec::host,
                    "Run it as root, without the profile's workdir, user and wrapper. It is still "
                    "inside the sandbox.");
    fields.optional("start", &Exec::start, "Start the sandbox if it is stopped.");
    fields.optional("default_cwd", &Exec::default_cwd, "In place of /workspace.")
        .max_bytes(max_path_bytes);
    fields
        .optional("language", &Exec::language,
                  "The command is a program in this language, not a line for the shell.")
        .one_of({"python", "node"});
    fields.optional("stream_output", &Exec::stream_output,
                    "Send the output as events while it runs, byte for byte.");
    fields.optional("keep_stdin_open", &Exec::keep_stdin_open,
                    "Leave its input open for job_feed.");
    fields.optional("terminal", &Exec::terminal,
                    "Run it on a terminal with these rows and columns. It then has no default "
                    "timeout, and ends if you hang up.");
  }
};

struct StartJob : CommandCall {
  static constexpr OperationInfo info{
      .name = "job_start",
      .summary =
          "Start a shell command, and follow it until it has ended and its output has closed. The "
          "events are \"started\", with job, pid and has_terminal as JSON, and then \"stdout\" and "
          "\"stderr\". If you hang up, the command runs on.",
      .route = "POST /v1/sandboxes/{sandbox}/jobs",
      .effect = Effect::runs};

  static void describe(Fields<StartJob>& fields) {
    InSandbox::describe(fields);
    fields.required("command", &StartJob::command, "The command line.").audited().headline();
    fields
        .optional("user", &StartJob::user,
                  "Whom it runs as. A relative cwd then starts at their home.")
        .audited()
        .max_bytes(200);
    fields.optional("cwd", &StartJob::cwd, "As for sandbox_exec.").max_bytes(max_path_bytes);
    fields.optional("env", &StartJob::env, "Likewise.").sensitive().max_bytes(mib);
    fields.optional("secrets", &StartJob::secrets, "Likewise.").max_bytes(4 * kib);
    fields.optional("keep_stdin_open", &StartJob::keep_stdin_open, "Likewise.");
    fields.optional("terminal", &StartJob::terminal,
                    "Run it on a terminal with these rows and columns.");
    fields
        .optional("timeout_ms", &StartJob::timeout_ms,
                  "Then its process is killed, but not those that it started. Default: never.")
        .range(1, 3660LL * 86'400'000);
    fields
        .optional(
            "label", &StartJob::label,
            "Any text. job_list gives it back while the job runs, but not to a read-only key.")
        .sensitive()
        .max_bytes(wire::max_label_bytes);
  }
};

struct RunManaged : CommandCall {
  static constexpr OperationInfo info{
      .name = "sandbox_command",
      .summary =
          "Run a managed command, by default git, npm or pip, with the credentials that the "
          "workspace has for it. No shell reads its arguments.",
      .route = "POST /v1/sandboxes/{sandbox}/command",
      .effect = Effect::runs,
      .any_code = false};
  Strings words;

  static void describe(Fields<RunManaged>& fields) {
    InSandbox::describe(fields);
    fields
        .required("argv", &RunManaged::words,
                  R"(The program and its arguments, such as ["git", "pull"].)")
        .audited()
        .headline()
        .max_bytes(2 * mib);
    describe_place_and_time(fields);
    Described::describe(fields);
  }
};

using ExecOperations = OperationList<Exec, StartJob, RunManaged>;

}  // namespace paddock::api
