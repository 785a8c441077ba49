#include "features/exec/exec_handlers.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/exec.h"
#include "base/any_stop.h"
#include "base/ids.h"
#include "features/exec/job_reply.h"
#include "features/history/recording.h"
#include "features/secrets/leased_jobs.h"
#include "features/secrets/managed_commands.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"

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

Result<wire::RunJob> plan(api::CommandCall& args) {
  if (args.command.find('\0') != std::string::npos)
    return Error{Code::invalid_argument, "the command holds a NUL byte", R"(Use printf '\0'.)"};
  RETURN_IF_ERROR(check_environment(args.env));
  auto folder = sandbox_path(args.default_cwd);
  if (!folder) return folder.error();
  wire::RunJob job{.id = new_id("job"),
                   .command = args.command,
                   .cwd = std::move(*folder),
                   .environment = std::move(args.env),
                   .input = {std::move(args.input)},
                   .keep_input_open = args.keep_stdin_open,
                   .background = args.background,
                   .follow = args.stream_output,
                   .max_bytes = args.max_output_bytes,
                   .terminal = args.terminal};
  if (args.follow) {
    job.timeout_ms = args.timeout_ms;
    job.spare_descendants = true;
    job.label = std::move(args.label);
  }
  if (args.timeout_seconds || !(args.background || (args.terminal && args.stream_output)))
    job.timeout_ms = 1000 * args.timeout_seconds.value_or(default_timeout_seconds);
  return job;
}

class ExecHandlers {
 public:
  ExecHandlers(Sandboxes& sandboxes, History& history, Leases& leases)
      : sandboxes_(sandboxes), history_(history), leases_(leases) {}

  Task<Result<JobView>> run(Call& call, api::Exec args) const {
    const std::string program = args.language.empty() ? "" : args.command;
    if (!args.language.empty())
      args.command =
          (args.language == "node" ? "node --eval=" : "python3 -c ") + shell_word(program);
    const auto profile = profile_for(args, call);
    if (!profile) co_return profile.error();
    auto ruling = rule_on(*profile, args.command);
    if (!ruling) co_return ruling.error();
    if (!args.language.empty() && args.command.size() > max_inline_program_bytes)
      args.command =
          long_program_line(args.language, program, !args.input.empty() || args.keep_stdin_open);
    co_return co_await run_as_ruled(call, std::move(args), std::move(*ruling));
  }

  Task<Result<JobView>> run(Call& call, api::StartJob args) const {
    const auto profile = profile_for(args, call);
    if (!profile) co_return profile.error();
    auto ruling = rule_on(*profile, args.command);
    if (!ruling) co_return ruling.error();
    args.background = args.follow = true;
    co_return co_await run_as_ruled(call, std::move(args), std::move(*ruling));
  }

  Task<Result<JobView>> run(Call& call, api::RunManaged args) const {
    const auto profile = profile_for(args, call);
    if (!profile) co_return profile.error();
    const std::string program = args.words.empty() ? "" : args.words[0];
    const auto& managed = profile->managed;
    if (!managed.contains(program))
      co_return Error{Code::denied, quote(program) + " is not a managed command",
                      suggest(program, keys_of(managed))};
    args.command = shell_line(args.words);
    co_return co_await run_as_ruled(call, args, {&managed.at(program), args.words});
  }

 private:
  Task<Result<std::shared_ptr<Lease>>> lease(const api::CommandCall& args, Call& call,
                                             SandboxPtr where, const CommandRuling& ruling,
                                             wire::RunJob& job) const {
    const bool managed = !ruling.words.empty();
    Strings asked = where->record().secrets;
    asked.insert(asked.end(), args.secrets.begin(), args.secrets.end());
    auto requests = parse_secret_requests(asked);
    const auto brought =
        parse_secret_requests(managed ? ruling.managed->secrets : Strings(), Requested::by_default);
    if (!requests || !brought) co_return (requests ? brought : requests).error();
    requests->insert(requests->end(), brought->begin(), brought->end());
    const SecretPhase in_phase = managed ? ruling.managed->phase : SecretPhase::agent_turn;
    co_return co_await leases_.grant(call.caller, std::move(where), in_phase, std::move(*requests),
                                     job);
  }

  Task<Result<wire::JobReport>> perform(const api::CommandCall& args, Call& call,
                                        const SandboxHandle& handle, const CommandRuling& ruling,
                                        wire::RunJob job) const {
    const SandboxPtr& where = handle.sandbox();
    if (args.host) {
      make_room_for_command(job);
    } else {
      apply_work_context(work_context_of(sandboxes_.profiles, where->record()).as(args.user), job);
      if (!args.cwd.empty()) job.preferred_cwd.clear();
    }
    const auto leased = co_await lease(args, call, where, ruling, job);
    if (!leased) co_return leased.error();
    const AnyStop end(call.stop, args.terminal && !args.follow ? call.gone : std::stop_token());
    const std::string id = job.id;
    job.max_bytes += 2 * call.mask.margin();
    if (call.watched) call.watched->runs(where->guest, id);
    auto report = co_await execute(sandboxes_, handle, std::move(job), end.token(), call.on_event);
    if (*leased && args.background) spawn(hold_until_end(handle.again(), id, *leased));
    if (report && args.follow) co_return co_await follow(call, handle, std::move(*report));
    co_return report;
  }

  // If the caller hangs up, the job is reported as it was when it started.
  Task<Result<wire::JobReport>> follow(Call& call, const SandboxHandle& handle,
                                       wire::JobReport started) const {
    const AnyStop stop(call.stop, call.gone);
    auto ended = co_await follow_job(sandboxes_, handle, {started.state.id, true}, stop.token(),
                                     call.on_event);
    if (!ended && call.gone.stop_requested()) co_return started;
    if (!ended) co_return ended.error().during("it has started as the job " + started.state.id);
    Strings& notes = ended->state.notes;
    for (auto& note : started.state.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
    }
    co_return ended;
  }

  // Worth a model's attention only where the managed form would have brought something.
  bool brings_secrets(const Call& call, const ManagedCommand& managed) const {
    return std::ranges::any_of(
        parse_secret_requests(managed.secrets).value_or(std::vector<SecretRequest>()),
        [&](const SecretRequest& request) { return leases_.can_bring(call.caller, request); });
  }

  Task<Result<JobView>> run_as_ruled(Call& call, api::CommandCall args,
                                     CommandRuling ruling) const {
    auto job = plan(args);
    if (!job) co_return job.error();
    auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop,
                                           args.host ? ActAs::root : ActAs::profile_user,
                                           args.start ? IfStopped::start : IfStopped::refuse);
    if (!place) co_return place.error();
    if (!args.user.empty() && !args.cwd.starts_with('/'))
      CO_RETURN_IF_ERROR(co_await place->use_home_of(args.user));
    if (!args.cwd.empty()) {
      const auto folder = co_await place->absolute(args.cwd);
      if (!folder) co_return folder.error();
      job->cwd = *folder;
    }

    const SandboxHandle& handle = place->handle();
    const auto report = co_await perform(args, call, handle, ruling, std::move(*job));
    const wire::ReadJob whole{.max_bytes = args.max_output_bytes};
    JobView view;
    if (report)
      view = args.background ? reading_reply(call, *report, whole)
                             : whole_reply(call, *report, whole.max_bytes);
    if (args.follow && view.exit_code) args.background = false;
    if (!ruling.note.empty() && args.secrets.empty() && brings_secrets(call, *ruling.managed))
      view.note = stacked({view.note, ruling.note});

    Execution execution{{.type = "shell",
                         .code = args.command,
                         .cwd = args.cwd,
                         .background = args.background,
                         .host = args.host,
                         .secrets = args.secrets,
                         .managed = ruling.words,
                         .timeout_seconds = unusual_limit(args.timeout_seconds.value_or(0)),
                         .user = args.user}};
    execution.success = report && view.exit_code.value_or(0) == 0;
    execution.duration_ms = view.duration_ms;
    execution.output = view.out;
    execution.error = report ? stacked({view.err, view.note}) : report.error().cause;
    view.execution_id = co_await record_execution(history_, call, handle.sandbox()->record(), args,
                                                  std::move(execution));
    if (!report) co_return report.error();
    co_return view;
  }

  // A copy, since a ruling refers to it for the length of the call.
  Result<Profile> profile_for(const api::CommandCall& args, const Call& call) const {
    const auto found = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!found) return found.error();
    return profile_of(sandboxes_.profiles, (*found)->record().profile);
  }

  Sandboxes& sandboxes_;
  History& history_;
  Leases& leases_;
};

}  // namespace

void register_exec_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history,
                            Leases& leases) {
  dispatcher.add(api::ExecOperations{}, ExecHandlers(sandboxes, history, leases));
}

}  // namespace paddock
