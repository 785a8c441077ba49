#include "features/skills/skill_running.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/catalog.h"
#include "base/ids.h"
#include "base/loop.h"
#include "features/history/recording.h"

namespace paddock {
namespace {

// If the gateway dies meanwhile, this is what removes a replay's sandbox.
constexpr std::int64_t replay_ttl_seconds = 12 * 3600;

Task<Result<json::value>> ask(const Dispatcher& dispatcher, Call& call, std::string_view operation,
                              json::object arguments) {
  return dispatcher.invoke(call.caller, operation_named(operation), std::move(arguments),
                           {.stop = call.stop});
}

Task<Result<json::value>> perform(const Dispatcher& dispatcher, Call& call, const SkillStep& step,
                                  json::object arguments) {
  if (step.timeout_seconds) arguments["timeout_seconds"] = *step.timeout_seconds;
  if (step.type == "python") {
    arguments["reset"] = step.reset;
    arguments["code"] = step.code;
    return ask(dispatcher, call, "sandbox_python", std::move(arguments));
  }
  if (step.type == "code") {
    arguments.insert({{"code", step.code}, {"language", step.language}});
    return ask(dispatcher, call, "code_run", std::move(arguments));
  }
  if (!step.user.empty() && step.managed.empty()) {
    const json::object job{{"sandbox", arguments["sandbox"]},
                           {"command", step.code},
                           {"cwd", step.cwd},
                           {"user", step.user},
                           {"secrets", encode(step.secrets)}};
    // A caller who has gone leaves it in the background.
    const std::stop_source gone;
    if (step.background) gone.request_stop();
    return dispatcher.invoke(call.caller, operation_named("job_start"), job,
                             {.stop = call.stop, .gone = gone.get_token()});
  }
  if (!step.managed.empty()) {
    arguments.insert(
        {{"argv", encode(step.managed)}, {"cwd", step.cwd}, {"background", step.background}});
    return ask(dispatcher, call, "sandbox_command", std::move(arguments));
  }
  if (step.type == "shell") {
    arguments.insert({{"command", step.code},
                      {"cwd", step.cwd},
                      {"background", step.background},
                      {"host", step.host},
                      {"secrets", encode(step.secrets)}});
    return ask(dispatcher, call, "sandbox_exec", std::move(arguments));
  }
  arguments.insert({{"commands", encode(step.commands)},
                    {"batch", step.type == "browser_batch"},
                    {"timeout_seconds", 600}});
  return ask(dispatcher, call, "sandbox_browser", std::move(arguments));
}

Execution outcome_of(const SkillStep& step, const json::value& reply) {
  Execution execution{step, text_in(reply, "execution_id")};
  execution.duration_ms = number_in(reply, "duration_ms");
  execution.output = stacked({text_in(reply, "stdout"), text_in(reply, "result")});
  execution.error =
      stacked({text_in(reply, "stderr"), text_in(reply, "error"), text_in(reply, "note")});
  if (const auto* steps = member(reply, "steps").if_array()) {
    for (const auto& one : *steps) {
      execution.output = stacked({execution.output, text_in(one, "stdout")});
      execution.error = stacked({execution.error, text_in(one, "stderr")});
    }
  }
  execution.output = both_ends(execution.output);
  execution.error = both_ends(execution.error);
  const json::value& code = member(reply, "exit_code");
  execution.success = (code.is_null() || code == 0) && member(reply, "success") != false &&
                      text_in(reply, "error").empty() && member(reply, "timed_out") != true;
  return execution;
}

std::string verdict_on(const Execution& then, const Execution& now) {
  if (now.success)
    return now.output == then.output ? "succeeded, with the same output"
                                     : "succeeded, with other output";
  const Names lines = split(trim(now.error), '\n');
  return "failed" + (lines.empty() ? "" : ": " + one_line(lines.back(), 300));
}

}  // namespace

Task<Result<std::vector<Execution>>> run_steps(const Dispatcher& dispatcher, Call& call,
                                               std::string sandbox, std::vector<SkillStep> steps,
                                               std::string tags) {
  std::vector<Execution> done;
  for (const auto& step : steps) {
    const auto reply =
        co_await perform(dispatcher, call, step, {{"sandbox", sandbox}, {"tags", tags}});
    if (!reply) co_return reply.error().during(fmt::format("step {}", done.size() + 1));
    if (!done.emplace_back(outcome_of(step, *reply)).success) break;
    // Its author took at least as long, so a server that it started was listening by then.
    if (step.background && done.size() < steps.size()) co_await sleep_for(2s);
  }
  co_return done;
}

Task<Result<Evaluation>> replay(const Dispatcher& dispatcher, Call& call, Evidence evidence,
                                Evaluation evaluation) {
  const auto& sources = evidence.executions;
  const auto with_browser =
      std::ranges::find_if(sources, [](const Execution& one) { return !one.commands.empty(); });
  const Execution& model = with_browser == sources.end() ? sources.at(0) : *with_browser;
  const std::string name = "replay-" + random_text(8);
  const auto created = co_await ask(dispatcher, call, "sandbox_create",
                                    {{"name", name},
                                     {"profile", model.profile},
                                     {"image", model.image},
                                     {"ttl_seconds", replay_ttl_seconds},
                                     {"wait", true}});
  Result<std::vector<Execution>> done;
  if (created) {
    done = co_await run_steps(dispatcher, call, name, {sources.begin(), sources.end()},
                              "replay,candidate:" + evidence.id);
  } else {
    done = created.error();
  }
  std::ignore = co_await ask(dispatcher, call, "sandbox_delete", {{"sandbox", name}});
  if (!done) co_return done.error().during("cannot replay it");

  const auto successes = std::ranges::count(*done, true, &Execution::success);
  evaluation.replayed = true;
  evaluation.passed = evaluation.passed && successes == std::ssize(sources);
  evaluation.score = static_cast<double>(successes) / static_cast<double>(sources.size());
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto said =
        index < done->size() ? verdict_on(sources[index], (*done)[index]) : "was not reached";
    evaluation.report = stacked(
        {evaluation.report, fmt::format("step {} ({}) {}", index + 1, sources[index].type, said)});
  }
  co_return evaluation;
}

}  // namespace paddock
