#pragma once

// What a sandbox has done and used. Both outlast it, and are then found by its id.

#include "api/activity.h"
#include "api/common_arguments.h"

namespace paddock::api {

struct TimelineEntry {
  std::string at;
  std::string event;
  std::string detail;
  std::optional<CallView> call;

  static void describe(Fields<TimelineEntry>& fields) {
    fields.required("at", &TimelineEntry::at);
    fields.optional("event", &TimelineEntry::event);
    fields.optional("detail", &TimelineEntry::detail);
    fields.optional("call", &TimelineEntry::call);
  }
};

struct GetTimeline : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_timeline",
      .summary =
          "List a sandbox's calls and events, the newest first. A deleted one is found by its id.",
      .route = "GET /v1/sandboxes/{sandbox}/timeline",
      .watched = false};
  bool events_only = false;
  std::int64_t limit = 100;
  std::int64_t cursor = INT64_MAX;

  struct Reply {
    std::string name;
    std::vector<TimelineEntry> entries;
    std::string next_cursor;

    static void describe(Fields<Reply>& fields) {
      fields.required("name", &Reply::name, "The sandbox's name.");
      fields.required(
          "entries", &Reply::entries,
          "Each with at, and either call, as activity_list gives it, or event and maybe "
          "detail. The events are created, ready, failed, forked, checkpointed, restored, "
          "slept, woke, stopped, stop_hook, limit_hit, connection_blocked, expiring and "
          "deleted.");
      fields.optional("next_cursor", &Reply::next_cursor,
                      "There may be more: pass this as cursor.");
    }
  };

  static void describe(Fields<GetTimeline>& fields) {
    InSandbox::describe(fields);
    fields.optional("events_only", &GetTimeline::events_only, "Leave the calls out.");
    fields.optional("limit", &GetTimeline::limit, "The most to return. Default 100.")
        .range(1, 1000);
    fields.optional("cursor", &GetTimeline::cursor, "The next_cursor of the page before.");
  }
};

struct Sample {
  std::string at;
  std::int64_t cpu_millis = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t disk_bytes = 0;

  static void describe(Fields<Sample>& fields) {
    fields.required("at", &Sample::at);
    fields.required("cpu_millis", &Sample::cpu_millis);
    fields.required("memory_bytes", &Sample::memory_bytes);
    fields.required("disk_bytes", &Sample::disk_bytes);
  }
};

struct GetSamples : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_samples",
                                      .summary =
                                          "Get a sandbox's use of CPU, memory and disk over time. "
                                          "A deleted one is found by its id.",
                                      .route = "GET /v1/sandboxes/{sandbox}/samples",
                                      .scope = Scope::read_only,
                                      .watched = false};
  std::int64_t seconds = 86'400;

  struct Reply {
    std::vector<Sample> samples;
    std::int64_t step_seconds = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("samples", &Reply::samples,
                      "Oldest first, and only while it ran. Each has at, the mean cpu_millis, of "
                      "which 1,000 are one CPU, and the most memory_bytes and disk_bytes.");
      fields.required("step_seconds", &Reply::step_seconds,
                      "The time that each stands for, chosen so that there are at most 360.");
    }
  };

  static void describe(Fields<GetSamples>& fields) {
    InSandbox::describe(fields);
    fields.optional("seconds", &GetSamples::seconds, "How far to look back. Default: a day.")
        .range(1, 366 * 86'400);
  }
};

using TimelineOperations = OperationList<GetTimeline, GetSamples>;

}  // namespace paddock::api
