#include "frontends/e2b/start_command.h"

#include <fmt/core.h>

#include "base/time_limit.h"

namespace paddock::e2b {
namespace {

constexpr auto ready_limit = 10min;
constexpr auto pause_between_tries = 200ms;

class Start {
 public:
  Start(Session session, StartCommand command)
      : session_(std::move(session)), command_(std::move(command)) {}

  Task<Result<>> run() {
    std::vector<Task<>> tasks;
    if (!command_.settings.start_command.empty()) tasks.push_back(start());
    tasks.push_back(wait_until_ready());
    co_await all_of(std::move(tasks));
    co_return outcome_;
  }

 private:
  [[nodiscard]] json::object job(const std::string& line) const {
    const TemplateSettings& settings = command_.settings;
    return {{"sandbox", command_.sandbox},
            {"command", line},
            {"user", settings.start_user},
            {"cwd", settings.start_workdir},
            {"env", encode(command_.variables)}};
  }

  void finish(Result<> outcome) {
    if (!done_.stop_requested()) outcome_ = std::move(outcome);
    done_.request_stop();
  }

  Task<> start() {
    const Observer observer{.on_event = command_.on_output, .gone = done_.get_token()};
    const auto ran =
        co_await session_.call("job_start", job(command_.settings.start_command), observer);
    if (!ran) co_return finish(ran.error());
    if (const std::int64_t code = number_in(*ran, "exit_code"); code != 0) {
      finish(Error{Code::invalid_argument,
                   fmt::format("the start command failed: exit status {}", code),
                   one_line(trim(text_in(*ran, "stderr")), 500)});
    }
  }

  Task<> wait_until_ready() {
    const std::string& line = command_.settings.ready_command;
    const TimeLimit limit(ready_limit, done_.get_token());
    // The start command gets that time to fail in, even if it is ready at once.
    for (co_await sleep_for(pause_between_tries); !limit.token().stop_requested();
         co_await sleep_for(pause_between_tries)) {
      if (line.empty()) co_return finish({});
      const Observer observer{.gone = limit.token()};
      const auto ran = co_await session_.call("job_start", job(line), observer);
      if (!ran) co_return finish(ran.error());
      if (member(*ran, "exit_code") == 0) co_return finish({});
    }
    finish(Error{Code::invalid_argument,
                 "the ready command " + quote(line) + " has not succeeded in ten minutes",
                 "Check that the start command does what it waits for."});
  }

  Session session_;
  StartCommand command_;
  std::stop_source done_;
  Result<> outcome_;
};

}  // namespace

Task<Result<>> run_start_command(Session session, StartCommand command) {
  Start start(std::move(session), std::move(command));
  co_return co_await start.run();
}

Task<Result<>> start_template_again(Session session, SandboxPtr sandbox) {
  const auto settings = settings_of(sandbox->record());
  if (!settings || settings->start_command.empty() || sandbox->record().memory)
    co_return Result<>();
  co_return co_await run_start_command(std::move(session), {sandbox->record().id, *settings});
}

}  // namespace paddock::e2b
