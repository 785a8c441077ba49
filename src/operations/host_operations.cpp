#include "operations/catalog.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

struct GetHost {
  static constexpr OperationInfo info{.name = "host_get",
                                      .summary = "Describe what the local host can do.",
                                      .route = "GET /v1/hosts/local",
                                      .scope = Scope::read_only};
  using Reply = Traits;

  static void describe(Fields<GetHost>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, GetHost /*args*/) { co_return call.sandboxes.traits; }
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

    static void describe(Fields<Reply>& fields) {
      fields.required("name", &Reply::name, "The sandbox's name.");
      fields.required("status", &Reply::status, "Where it is in its life.");
      fields.required("cpu_ms", &Reply::cpu_ms, "Processor time since it last started or woke.");
      fields.required("memory_bytes", &Reply::memory_bytes,
                      "Without files that are cached and idle.");
      fields.required("disk_bytes", &Reply::disk_bytes,
                      "What counts toward its limit. 0 where disks are plain folders.");
      fields.required("processes", &Reply::processes, "Processes and threads.");
      fields.required("limits", &Reply::limits,
                      "cpu_millis, memory_bytes, disk_bytes and processes.");
    }
  };

  static Task<Result<Reply>> run(Call& call, GetStatistics args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record;
    const auto statistics = co_await call.sandboxes.host.statistics(record.machine);
    if (!statistics) co_return statistics.error();
    co_return Reply{*statistics, record.name, record.status, record.limits};
  }
};

}  // namespace

std::vector<Operation> host_operations() { return {declare<GetHost>(), declare<GetStatistics>()}; }

}  // namespace paddock
