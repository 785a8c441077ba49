#pragma once

// Every command, from any toolset or route, runs through here.

#include "sandboxes/sandboxes.h"
#include "wire/guest_protocol.h"

namespace paddock {

// Runs the job and adds the gateway's notes to its report. A stop kills the job; a caller that
// merely goes away does not.
Task<Result<wire::JobReport>> execute(Sandboxes& sandboxes, const SandboxHandle& handle,
                                      wire::RunJob request, std::stop_token stop,
                                      wire::EventSink on_event);

// Sends the events of job_start. A stop ends only the following.
Task<Result<wire::JobReport>> follow_job(Sandboxes& sandboxes, const SandboxHandle& handle,
                                         wire::FollowJob request, std::stop_token stop,
                                         wire::EventSink on_event);

Task<Result<wire::JobReport>> read_job(Sandboxes& sandboxes, SandboxHandle handle,
                                       wire::ReadJob request, std::stop_token stop);

// Adds what the gateway knows: that processes were lost, or that a limit was met.
Task<wire::JobReport> annotate(Sandboxes& sandboxes, SandboxPtr sandbox, wire::JobReport report);

// Which limits a job has met, from the host's counters before and now.
std::vector<std::string> limit_notes(const wire::JobState& job, const Limits& limits,
                                     const Statistics& before, const Statistics& now);

}  // namespace paddock
