#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/sandbox_types.h"

namespace paddock::api {

struct Fork : InSandbox, ForkOptions {
  static constexpr OperationInfo info{
      .name = "sandbox_fork",
      .summary =
          "Copy a sandbox in a fraction of a second, with its files, running processes and memory, "
          "while it runs on. Fork to try several approaches from one state, and compare them "
          "with a diff. Connections to the outside do not come along.",
      .route = "POST /v1/sandboxes/{sandbox}/fork",
      .effect = Effect::adds};

  struct Reply : SandboxView {
    std::vector<SandboxView> forks;

    static void describe(Fields<Reply>& fields) {
      SandboxView::describe(fields);
      fields.required("forks", &Reply::forks, "All of them. The fields above are the first one's.");
    }
  };

  static void describe(Fields<Fork>& fields) {
    InSandbox::describe(fields);
    fields.optional("name", &Fork::name, "For the fork. Several get -1, -2 and so on after it.")
        .audited(AuditRole::subject)
        .headline();
    fields.optional("count", &Fork::count, "How many: all are made, or none. Default 1.")
        .range(1, 1000);
    fields.optional("checkpoint", &Fork::checkpoint,
                    "Fork from this checkpoint instead of from now.");
    fields.optional("memory", &Fork::memory, "false copies only the files. Default true.");
    describe_naming(fields);
  }
};

using ForkOperations = OperationList<Fork>;

}  // namespace paddock::api
