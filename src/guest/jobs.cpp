#include "guest/jobs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/files.h"
#include "guest/files.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

constexpr std::ptrdiff_t max_live_jobs = 512;
constexpr std::size_t max_finished_jobs = 200;
constexpr std::int64_t max_finished_bytes = 256 * mib;
constexpr auto room_remedy = "Kill a job to make room, or use a profile with higher limits.";

Task<> kill(std::shared_ptr<Job> job) { co_await job->kill(); }

Result<> save_script(const wire::RunJob& request, const std::optional<Account>& owner) {
  if (!request.script) return {};
  return replace_file(wire::script_path(request.id), request.script->data, 0600,
                      owner ? Owner{owner->user, owner->group} : Owner{});
}

Error explain_start(Error error) {
  if (error.code == Code::exhausted) {
    error.cause = "the sandbox is at its process or memory limit: " + error.cause;
    error.remedy = room_remedy;
  }
  return error;
}

}  // namespace

Result<Program> Jobs::plan(const wire::RunJob& request) const {
  Program program;
  std::string cwd = request.preferred_cwd;
  program.cwd = Fd(cwd.empty() ? -1 : ::open(cwd.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!program.cwd) {
    cwd = request.cwd;
    program.cwd = Fd(::open(cwd.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  if (!program.cwd) return os_error("work in", request.cwd, "Give a cwd that is a folder.");
  if (!exists("/bin/bash") && !exists("/bin/sh")) {
    return Error{
        Code::conflict, "the image has no shell: neither /bin/bash nor /bin/sh",
        "Upload a static one as /bin/sh, or use another image. The file tools work without."};
  }
  program.terminal = request.terminal;

  program.argv = {exists("/bin/bash") ? "/bin/bash" : "/bin/sh", "-lc", "--", request.command};
  if (!request.argv.empty()) program.argv = request.argv;

  StringMap variables = request.environment;
  auto named = account_named(request.user);
  if (!named) return named.error();
  program.account = std::move(*named);
  if (const auto& account = program.account) {
    variables.insert(
        {{"HOME", account->home}, {"USER", account->name}, {"LOGNAME", account->name}});
  }
  variables.insert(environment_.begin(), environment_.end());
  variables["PWD"] = cwd;
  if (request.terminal) variables.emplace("TERM", "xterm-256color");
  // A login shell resets PATH. A script that boot.cpp installs restores it from here.
  variables["PADDOCK_PATH"] = variables["PATH"];
  for (const auto& [name, value] : variables) {
    program.environment.push_back(fmt::format("{}={}", name, value));
  }
  return program;
}

Task<Result<std::shared_ptr<Job>>> Jobs::start(wire::RunJob request, Attachment attachment,
                                               Job::Tap tap) {
  if (std::ranges::count_if(jobs_, &Job::has_processes) >= max_live_jobs) {
    co_return Error{Code::exhausted, fmt::format("{} jobs still have processes", max_live_jobs),
                    room_remedy};
  }
  auto program = plan(request);
  if (!program) co_return program.error();
  program->attachment = attachment;
  program->has_input = attachment != Attachment::none || request.terminal ||
                       request.keep_input_open || !request.input.data.empty();
  auto folder =
      request.lease ? LeaseFolder::make(request.id, *request.lease, program->account) : nullptr;
  if (!folder) co_return folder.error();
  CO_RETURN_IF_ERROR(save_script(request, program->account));
  auto process = start_supervised(*program);
  if (!process) {
    ::unlink(wire::script_path(request.id).c_str());
    co_return explain_start(process.error());
  }

  const auto job = std::make_shared<Job>(request, std::move(*process), attachment, std::move(tap));
  if (request.lease) job->hold(std::move(*folder), request.lease->masked);
  forget_old();
  jobs_.push_back(job);
  if (auto begun = co_await job->begin(std::move(request)); !begun) {
    std::erase(jobs_, job);
    co_return explain_start(begun.error());
  }
  co_return job;
}

Task<Result<wire::JobReport>> Jobs::run(wire::RunJob request, wire::Incoming& call) {
  const bool background = request.background || request.attached;
  const bool follow = request.follow;
  const wire::ReadJob whole{.max_bytes = request.max_bytes};
  const bool spares = request.spare_descendants;
  const bool leased = request.lease.has_value();
  const auto attachment = request.attached ? Attachment::input_and_output : Attachment::none;
  const auto started = co_await start(std::move(request), attachment);
  if (!started) co_return started.error();
  const std::shared_ptr<Job>& job = *started;
  if (!waiting_note_.empty() && attachment == Attachment::none)
    job->add_note(std::exchange(waiting_note_, {}));
  call.tunnel = job->take_attachment();
  if (!background && follow)
    co_await job->follow(call, {"started", {job->id()}}, {}, Job::Until::it_ends);
  if (!background && !follow) co_await job->wait(*call.channel, never);
  // A timeout is reported once ports and locks are free again.
  if ((job->state().timed_out && !spares) || (leased && !job->running())) co_await job->kill();
  co_return job->report(whole);
}

Task<Result<wire::JobReport>> Jobs::read(wire::ReadJob request, wire::Incoming& call) {
  const auto job = find(request.id);
  if (!job) co_return job.error();
  if (request.kill) co_await (*job)->kill();
  if (request.wait_ms > 0) {
    co_await (*job)->wait(*call.channel, after(Milliseconds(request.wait_ms)));
  }
  co_return (*job)->report(request);
}

Task<Result<wire::JobReport>> Jobs::follow(wire::FollowJob request, wire::Incoming& call) {
  const auto found = find(request.id);
  if (!found) co_return found.error();
  Job& job = **found;
  co_await job.follow(call, {"state", {to_text(encode(job.state()))}},
                      request.from_start ? Job::Offsets{} : job.totals(),
                      Job::Until::its_streams_close);
  co_return job.report({.max_bytes = 32 * kib});
}

Result<Empty> Jobs::signal(const wire::SignalJob& request) const {
  const auto job = find(request.id);
  if (!job) return job.error();
  if ((*job)->signal(static_cast<int>(request.signal))) return Empty{};
  return Error{Code::conflict, request.id + " has ended",
               "Kill the job to end what it left behind."};
}

Task<Result<Empty>> Jobs::feed(wire::FeedJob request) {
  const auto job = find(request.id);
  if (!job) co_return job.error();
  if (request.terminal) (*job)->resize(*request.terminal);
  if (request.terminal && request.input.data.empty() && !request.close) co_return Empty{};
  const auto fed = co_await (*job)->feed(std::move(request.input.data), request.close);
  if (!fed) co_return fed.error();
  co_return Empty{};
}

std::vector<wire::JobState> Jobs::list() const {
  std::vector<wire::JobState> states;
  for (const auto& job : jobs_) {
    states.push_back(job->state());
    states.back().notes.clear();
    states.back().label = job->label();
  }
  return states;
}

void Jobs::kill_leased() {
  for (const auto& job : jobs_) {
    if (!job->leased()) continue;
    job->add_note("Its lease on secrets ended with the connection to the gateway.");
    spawn(kill(job));
  }
}

void Jobs::add_note(const std::string& note) {
  for (const auto& job : jobs_) {
    if (job->running()) job->add_note(note);
  }
}

Result<std::shared_ptr<Job>> Jobs::find(const std::string& id) const {
  const auto found = std::ranges::find(jobs_, id, &Job::id);
  if (found != jobs_.end()) return *found;
  return Error{
      Code::not_found, "there is no job " + quote(id),
      fmt::format("List the jobs; only the last {} finished ones are kept.", max_finished_jobs)};
}

void Jobs::forget_old() {
  // By their end, or a long build would be forgotten the moment it finished.
  auto finished = jobs_;
  std::erase_if(finished, std::mem_fn(&Job::has_processes));
  std::ranges::sort(finished, std::greater(), &Job::ended_at);

  std::size_t count = 0;
  std::int64_t bytes = 0;
  for (const auto& job : finished) {
    bytes += job->kept_bytes();
    if (++count > max_finished_jobs || bytes > max_finished_bytes) std::erase(jobs_, job);
  }
}

}  // namespace paddock::guest
