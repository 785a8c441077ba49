// Running a command: a line for the shell, or a managed command.

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/job_reply.h"
#include "operations/job_view.h"
#include "operations/masking.h"
#include "operations/recording.h"
#include "operations/services.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"
#include "secrets/leased_jobs.h"
#include "secrets/managed_commands.h"

namespace paddock {
namespace {

constexpr std::int64_t default_timeout_seconds = 600;
constexpr std::size_t max_inline_program_bytes =
    100'000;  // The kernel takes 128 KiB in an argument.

// The interpreter reads the program from a here-document.
std::string long_program_line(std::string_view language, std::string_view program, bool has_input) {
  std::string_view start =
      R"(python3 -c 'exec(compile(open(3, "rb").read(), "<string>", "exec"))' 3)";
  // Only from its standard input does Node take a module too.
  if (language == "node")
    start = has_input ? R"(node --eval='vm.runInThisContext(fs.readFileSync(3, "utf8"))' 3)"
                      : "node - ";
  return fmt::format("{0}<<'{1}'\n{2}\n{1}", start, new_id("end"), program);
}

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

  Result<wire::RunJob> plan() {
    if (command.find('\0') != std::string::npos)
      return Error{Code::invalid_argument, "the command holds a NUL byte", R"(Use printf '\0'.)"};
    if (auto valid = check_environment(env); !valid) return valid.error();
    auto folder = sandbox_path(default_cwd);
    if (!folder) return folder.error();
    wire::RunJob job{.id = new_id("job"),
                     .command = command,
                     .cwd = std::move(*folder),
                     .environment = std::move(env),
                     .input = {std::move(input)},
                     .keep_input_open = keep_stdin_open,
                     .background = background,
                     .follow = stream_output,
                     .max_bytes = max_output_bytes,
                     .terminal = terminal};
    if (timeout_seconds || !(background || (terminal && stream_output)))
      job.timeout_ms = 1000 * timeout_seconds.value_or(default_timeout_seconds);
    return job;
  }

  Task<Result<std::shared_ptr<Lease>>> lease(Call& call, SandboxPtr where,
                                             const CommandRuling& ruling, wire::RunJob& job) const {
    const bool managed = !ruling.words.empty();
    Strings asked = where->record.secrets;
    asked.insert(asked.end(), secrets.begin(), secrets.end());
    auto wishes = wishes_in(asked);
    const auto brought = wishes_in(managed ? ruling.managed->secrets : Strings(), true);
    if (!wishes || !brought) co_return (wishes ? brought : wishes).error();
    wishes->insert(wishes->end(), brought->begin(), brought->end());
    const std::string in_phase = managed ? ruling.managed->phase : phase::agent_turn;
    co_return co_await call.services.leases.grant(call.caller, std::move(where), in_phase,
                                                  std::move(*wishes), job);
  }

  Task<Result<wire::JobReport>> perform(Call& call, const Visit& visit, const CommandRuling& ruling,
                                        wire::RunJob job) const {
    const SandboxPtr& where = visit.sandbox();
    if (host) {
      make_room_for_command(job);
    } else {
      apply_profile(profile_of(call.sandboxes.profiles, where->record.profile), job, !cwd.empty());
    }
    const auto leased = co_await lease(call, where, ruling, job);
    if (!leased) co_return leased.error();
    const std::stop_source end;
    const auto end_now = [&] { end.request_stop(); };
    const std::stop_callback on_stop(call.stop, end_now);
    const std::stop_callback on_hang_up(terminal ? call.gone : std::stop_token(), end_now);
    const std::string id = job.id;
    job.max_bytes += 2 * call.mask.margin();
    if (call.watched) call.watched->runs(where->link, id);
    auto report =
        co_await execute(call.sandboxes, visit, std::move(job), end.get_token(), call.on_event);
    if (*leased && background) spawn(hold_until_end(visit.again(), id, *leased));
    co_return report;
  }

  // Worth a model's attention only where the managed form would have brought something.
  static bool brings_secrets(const Call& call, const ManagedCommand& managed) {
    return std::ranges::any_of(
        wishes_in(managed.secrets).value_or(std::vector<SecretWish>()),
        [&](const SecretWish& wish) { return call.services.leases.can_bring(call.caller, wish); });
  }

  static Task<Result<Reply>> run_as_ruled(Call& call, CommandCall args, CommandRuling ruling) {
    auto job = args.plan();
    if (!job) co_return job.error();
    const auto place = co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox,
                                                 call.stop, args.host, args.start);
    if (!place) co_return place.error();
    if (!args.cwd.empty()) {
      const auto folder = co_await place->absolute(args.cwd);
      if (!folder) co_return folder.error();
      job->cwd = *folder;
    }

    const Visit& visit = place->visit();
    const auto report = co_await args.perform(call, visit, ruling, std::move(*job));
    const wire::ReadJob whole{.max_bytes = args.max_output_bytes};
    Reply view;
    if (report)
      view = args.background ? reading_reply(call, *report, whole)
                             : whole_reply(call, *report, whole.max_bytes);
    if (!ruling.note.empty() && args.secrets.empty() && brings_secrets(call, *ruling.managed))
      view.note = stacked({view.note, ruling.note});

    Execution execution{{.type = "shell",
                         .code = args.command,
                         .cwd = args.cwd,
                         .background = args.background,
                         .host = args.host,
                         .secrets = args.secrets,
                         .managed = ruling.words,
                         .timeout_seconds = unusual_limit(args.timeout_seconds.value_or(0))}};
    execution.success = report && view.exit_code.value_or(0) == 0;
    execution.duration_ms = view.duration_ms;
    execution.output = view.out;
    execution.error = report ? stacked({view.err, view.note}) : report.error().cause;
    view.execution_id =
        co_await record_execution(call, visit.sandbox()->record, args, std::move(execution));
    if (!report) co_return report.error();
    co_return view;
  }

  // A copy, since a ruling refers to it for the length of the call.
  Result<Profile> profile(const Call& call) const {
    const auto found = call.sandboxes.registry.find(call.caller, sandbox);
    if (!found) return found.error();
    return profile_of(call.sandboxes.profiles, (*found)->record.profile);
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
    fields.required("command", &Exec::command, "The command line.");
    describe_place_and_time(fields);
    fields.optional("stdin", &Exec::input, "Text for its standard input, which is then closed.")
        .max_bytes(wire::max_file_bytes);
    fields.optional("env", &Exec::env, "More variables, for this command only. Never recorded.")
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

  static Task<Result<Reply>> run(Call& call, Exec args) {
    const std::string program = args.language.empty() ? "" : args.command;
    if (!args.language.empty())
      args.command =
          (args.language == "node" ? "node --eval=" : "python3 -c ") + shell_word(program);
    const auto profile = args.profile(call);
    if (!profile) co_return profile.error();
    auto ruling = rule_on(*profile, args.command);
    if (!ruling) co_return ruling.error();
    if (!args.language.empty() && args.command.size() > max_inline_program_bytes)
      args.command =
          long_program_line(args.language, program, !args.input.empty() || args.keep_stdin_open);
    co_return co_await run_as_ruled(call, std::move(args), std::move(*ruling));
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
        .max_bytes(2 * mib);
    describe_place_and_time(fields);
    Described::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, RunManaged args) {
    const auto profile = args.profile(call);
    if (!profile) co_return profile.error();
    const std::string program = args.words.empty() ? "" : args.words[0];
    const auto& managed = profile->managed;
    if (!managed.contains(program))
      co_return Error{Code::denied, quote(program) + " is not a managed command",
                      suggest(program, keys_of(managed))};
    args.command = shell_line(args.words);
    co_return co_await run_as_ruled(call, args, {&managed.at(program), args.words});
  }
};

}  // namespace

std::vector<Operation> exec_operations() { return {declare<Exec>(), declare<RunManaged>()}; }

}  // namespace paddock
