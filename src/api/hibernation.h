#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/sandbox_types.h"

namespace paddock::api {

struct Stop : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_stop",
                                      .summary =
                                          "Hibernate a sandbox: it uses no CPU or memory, and "
                                          "refuses work until it is started. Its "
                                          "files and processes are kept.",
                                      .route = "POST /v1/sandboxes/{sandbox}/stop",
                                      .effect = Effect::replaces};
  using Reply = SandboxView;
  std::optional<bool> memory;

  static void describe(Fields<Stop>& fields) {
    InSandbox::describe(fields);
    fields.optional("memory", &Stop::memory,
                    "false ends its processes and keeps only files. Default true.");
  }
};

struct Sleep : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_sleep",
      .summary = "Hibernate a sandbox as if it were idle: any use wakes it.",
      .route = "POST /v1/sandboxes/{sandbox}/sleep",
      .effect = Effect::adjusts};
  using Reply = SandboxView;
};

struct Start : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_start",
                                      .summary = "Start a stopped sandbox where it left off.",
                                      .route = "POST /v1/sandboxes/{sandbox}/start",
                                      .effect = Effect::adjusts};
  using Reply = SandboxView;
};

struct HoldAwake : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_hold",
      .summary =
          "Keep a sandbox from sleeping for a while, such as while a background job waits on "
          "the network or a timer.",
      .route = "POST /v1/sandboxes/{sandbox}/hold",
      .effect = Effect::adjusts};
  std::int64_t seconds = 0;
  std::string reason;

  struct Reply : HoldView {
    std::string sandbox;
    bool held = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("sandbox", &Reply::sandbox, "Its name.");
      fields.required("held", &Reply::held, "false after a release.");
      HoldView::describe(fields);
    }
  };

  static void describe(Fields<HoldAwake>& fields) {
    InSandbox::describe(fields);
    fields
        .required("seconds", &HoldAwake::seconds,
                  "From now, in place of any earlier hold. 0 releases it.")
        .range(0, 86'400);
    fields.optional("reason", &HoldAwake::reason, "Shown in the list, for people.").max_bytes(500);
  }
};

using HibernationOperations = OperationList<Stop, Sleep, Start, HoldAwake>;

}  // namespace paddock::api
