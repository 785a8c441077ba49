#pragma once

#include "api/common_arguments.h"
#include "api/host_types.h"
#include "api/operation.h"
#include "api/sandbox_types.h"

namespace paddock {

// A place that a sandbox has dialled.
struct Dialled {
  std::string address;
  std::string outcome;
  std::string reason;
  std::int64_t count = 0;
  std::string last_at;

  static void describe(Fields<Dialled>& fields) {
    fields.required("address", &Dialled::address);
    fields.required("outcome", &Dialled::outcome).one_of({"connected", "blocked", "failed"});
    fields.optional("reason", &Dialled::reason);
    fields.required("count", &Dialled::count);
    fields.required("last_at", &Dialled::last_at);
  }
};

}  // namespace paddock

namespace paddock::api {

struct ReadLogs : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_logs",
      .summary =
          "Read what a sandbox's hooks and services have printed since it booted, and whether it "
          "has finished setting itself up.",
      .route = "GET /v1/sandboxes/{sandbox}/logs",
      .scope = Scope::read_only};
  std::int64_t since = 0;

  struct Reply {
    std::string output;
    std::int64_t next_since = 0;
    std::string workspace;
    std::string problem;
    bool more = false;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("output", &Reply::output, "Up to 64 KiB.");
      fields.required("next_since", &Reply::next_since,
                      "Pass it as since, to get only what is new.");
      fields.required("workspace", &Reply::workspace, "creating, starting, ready or failed.");
      fields.optional("problem", &Reply::problem, "If it failed: what went wrong.");
      fields.optional("more", &Reply::more, "More output is there already.");
      fields.optional("note", &Reply::note,
                      "That there is nothing to set up, or that output is no longer kept.");
    }
  };

  static void describe(Fields<ReadLogs>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("since", &ReadLogs::since,
                  "The last next_since. Default: from the start of this boot.")
        .range(0, INT64_MAX);
  }
};

struct GetStatistics : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_stats",
                                      .summary = "Measure what a sandbox uses, without waking it.",
                                      .route = "GET /v1/sandboxes/{sandbox}/stats",
                                      .scope = Scope::read_only};

  struct Reply : Statistics {
    std::string name;
    Status status = Status::starting;
    Limits limits;
    std::int64_t shared_memory_bytes = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("name", &Reply::name, "The sandbox's name.");
      fields.required("status", &Reply::status, "Where it is in its life.");
      fields.required("cpu_ms", &Reply::cpu_ms, "Processor time since it last started or woke.");
      fields.required("memory_bytes", &Reply::memory_bytes,
                      "Without files that are cached and idle.");
      fields.required("cached_bytes", &Reply::cached_bytes,
                      "Those files. 0 on a host of containers.");
      fields.required("shared_memory_bytes", &Reply::shared_memory_bytes,
                      "The part of that which is unchanged since a fork, restore or wake, and "
                      "which the machine holds only once for all sandboxes that have it.");
      fields.required("disk_bytes", &Reply::disk_bytes,
                      "What counts toward its limit. 0 where disks are plain folders.");
      fields.required("processes", &Reply::processes, "Processes and threads.");
      fields.required("limits", &Reply::limits,
                      "cpu_millis, memory_bytes, disk_bytes and processes.");
    }
  };
};

struct ListDials : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_network",
      .summary =
          "List the last 200 places that a sandbox has dialled since the gateway started, and "
          "what came of it.",
      .route = "GET /v1/sandboxes/{sandbox}/network",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<Dialled> destinations;

    static void describe(Fields<Reply>& fields) {
      fields.required("destinations", &Reply::destinations,
                      "The latest first, each with address, outcome (connected, blocked or "
                      "failed), count, last_at and maybe reason.");
    }
  };
};

using InspectionOperations = OperationList<ReadLogs, GetStatistics, ListDials>;

}  // namespace paddock::api
