#include "sandboxes/execution.h"

#include <fmt/core.h>

#include "sandboxes/setup.h"

namespace paddock {
namespace {

// How much longer than it should a starved guest may take.
constexpr auto grace = 60s;

// A job that succeeds this quickly has met no limit, and need not wait for the host's counters.
bool beyond_suspicion(const wire::JobState& job) {
  return job.exit_code.value_or(0) == 0 && job.duration_ms < 50;
}

Task<> pass_on_job_event(wire::EventSink sink, wire::Event event) {
  if (event.kind == "state") {
    const auto state = decode_text<wire::JobState>(event.bytes.data).value_or(wire::JobState{});
    const json::object started{
        {"job", state.id}, {"pid", state.pid.value_or(0)}, {"has_terminal", state.has_terminal}};
    event = {"started", {to_text(started)}};
  }
  if (sink) co_await sink(std::move(event));
}

bool has_missed_docker(const wire::JobReport& report) {
  if (report.state.exit_code.value_or(0) == 0) return false;
  const std::string output =
      report.out.head.data + report.out.tail.data + report.err.head.data + report.err.tail.data;
  return std::ranges::any_of(
      Names{"docker: command not found", "docker: not found", "docker: No such file",
            "docker-compose: command not found", "docker-compose: not found",
            "connect to the Docker daemon", "connect to the docker API",
            "find a working container runtime", "find a valid Docker environment"},
      [&](auto sign) { return output.find(sign) != std::string::npos; });
}

}  // namespace

Task<wire::JobReport> annotate(Sandboxes& sandboxes, SandboxPtr sandbox, wire::JobReport report) {
  auto& notes = report.state.notes;
  if (auto notice = co_await sandboxes.lifecycle.take_notice(sandbox); !notice.empty()) {
    notes.insert(notes.begin(), std::move(notice));
  }
  if (has_missed_docker(report) && !runs_containers(sandboxes.profiles, sandbox->record())) {
    notes.emplace_back(
        "This sandbox may not run containers. An administrator can give a profile `containers = "
        "true` and `image = \"docker\"` in the gateway's settings; then create a sandbox from that "
        "profile.");
  } else if (has_missed_docker(report) && sandbox->record().image_name != "docker") {
    notes.emplace_back(
        "This sandbox may run containers, and the image `docker` has an engine for them.");
  }
  if (beyond_suspicion(report.state) && report.err.total == 0) co_return report;

  if (const auto now = co_await sandboxes.statistics(sandbox)) {
    const Statistics before = std::exchange(sandbox->seen, *now);
    for (auto& note : limit_notes(report.state, sandbox->record().limits, before, *now)) {
      notes.push_back(std::move(note));
    }
  }
  co_return report;
}

std::vector<std::string> limit_notes(const wire::JobState& job, const Limits& limits,
                                     const Statistics& before, const Statistics& now) {
  std::vector<std::string> notes;
  // Another job's report may have seen the kill first.
  const bool killed_by_kernel = job.exit_code == 137 && !job.killed && now.memory_kills > 0;
  if (now.memory_kills > before.memory_kills || killed_by_kernel) {
    notes.push_back(
        now.below_memory_limit
            ? "The host ran out of memory for its sandboxes, and a process was killed. Use less, "
              "or stop other sandboxes."
            : fmt::format("The sandbox ran out of memory at its limit of {}, and a process was "
                          "killed. Use less, or create a sandbox with more.",
                          format_size(limits.memory_bytes)));
  }
  if (now.refused_processes > before.refused_processes) {
    notes.push_back(fmt::format(
        "The sandbox reached its process limit of {}, threads included. Kill jobs to make room.",
        limits.processes));
  }
  // Writes fail a little early, because the file system reserves ahead.
  if (now.disk_bytes >= limits.disk_bytes - std::min(limits.disk_bytes / 10, 256 * mib)) {
    notes.push_back(fmt::format(
        "The sandbox is at its disk limit of {}, whatever df says. Truncating a file may free "
        "nothing. Delete files with rm, and end processes that hold deleted ones open.",
        format_size(limits.disk_bytes)));
  }
  return notes;
}

Task<Result<wire::JobReport>> execute(Sandboxes& sandboxes, const SandboxHandle& handle,
                                      wire::RunJob request, std::stop_token stop,
                                      wire::EventSink on_event) {
  const std::string id = request.id;
  const auto wait = Milliseconds(request.background ? 0 : request.timeout_ms.value_or(0));
  // A follower sets the pace, so no deadline can be known for it.
  const Deadline deadline = request.follow ? never : after(wait + grace);
  auto report = co_await handle.ask(
      std::move(request), {.deadline = deadline, .stop = stop, .on_event = std::move(on_event)});
  if (report) co_return co_await annotate(sandboxes, handle.sandbox(), std::move(*report));

  Error error = report.error();
  if (error.code == Code::cancelled) {
    std::ignore = co_await handle.ask(wire::ReadJob{.id = id, .kill = true, .max_bytes = 0});
  } else if (error.code == Code::unavailable || error.code == Code::conflict) {
    // A dump ends the stream before the record says why.
    const Sandbox& sandbox = *handle.sandbox();
    std::ignore = co_await SandboxLock::acquire(handle.sandbox(), stop);
    if (sandbox.record().status == Status::stopped) {
      error = {Code::conflict, sandbox.record().name + " was stopped",
               fmt::format("Start it, and look for the job {}.", id)};
    } else if (error.code == Code::unavailable) {
      error = error.during("lost touch with " + sandbox.record().name);
      error.remedy = fmt::format("The command may have run: look for the job {}.", id);
    }
  }
  co_return error;
}

Task<Result<wire::JobReport>> follow_job(Sandboxes& sandboxes, const SandboxHandle& handle,
                                         wire::FollowJob request, std::stop_token stop,
                                         wire::EventSink on_event) {
  auto report = co_await handle.ask(
      std::move(request), {.deadline = never,
                           .stop = std::move(stop),
                           .on_event = std::bind_front(&pass_on_job_event, std::move(on_event))});
  if (!report) co_return report;
  co_return co_await annotate(sandboxes, handle.sandbox(), std::move(*report));
}

Task<Result<wire::JobReport>> read_job(Sandboxes& sandboxes, SandboxHandle handle,
                                       wire::ReadJob request, std::stop_token stop) {
  const Deadline deadline = after(Milliseconds(request.wait_ms) + grace);
  auto report = co_await handle.ask(std::move(request), {.deadline = deadline, .stop = stop});
  if (!report) {
    // If processes were lost, that is why the job is unknown.
    const auto notice = co_await sandboxes.lifecycle.take_notice(handle.sandbox());
    if (!notice.empty()) report.error().remedy = notice;
    co_return report;
  }
  co_return co_await annotate(sandboxes, handle.sandbox(), std::move(*report));
}

}  // namespace paddock
