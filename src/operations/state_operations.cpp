#include "operations/catalog.h"
#include "operations/sandbox_view.h"
#include "sandboxes/checkpoints.h"
#include "sandboxes/forks.h"

namespace paddock {
namespace {

struct Fork : InSandbox, NewForks, Repeatable {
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
    fields.optional("name", &Fork::name, "For the fork. Several get -1, -2 and so on after it.");
    fields.optional("count", &Fork::count, "How many: all are made, or none. Default 1.")
        .range(1, 1000);
    fields.optional("checkpoint", &Fork::checkpoint,
                    "Fork from this checkpoint instead of from now.");
    fields.optional("memory", &Fork::memory, "false copies only the files. Default true.");
    describe_naming(fields);
  }

  static Task<Receipts::Made> make(Call& call, Fork args, std::optional<Receipt> receipt) {
    args.receipt = std::move(receipt);
    const auto parent = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!parent) co_return parent.error();
    co_return co_await fork_sandbox(call.sandboxes, call.caller, parent->sandbox(), args,
                                    call.stop);
  }

  static Task<Result<Reply>> run(Call& call, Fork args) {
    const auto forks = co_await call.sandboxes.receipts.once(
        call.caller, args.idempotency_key, to_text(encode(args)),
        std::bind_front(&make, std::ref(call), args));
    if (!forks) co_return forks.error();

    Reply reply;
    for (const auto& fork : *forks) reply.forks.push_back(view_with_memory(*fork, call));
    static_cast<SandboxView&>(reply) = reply.forks.front();
    add_commands(reply);
    co_return reply;
  }
};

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

  static Task<Result<Reply>> run(Call& call, Stop args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const SandboxPtr& sandbox = visit->sandbox();

    const auto turn = co_await take_turn(sandbox, call.stop);
    if (!turn) co_return turn.error();
    const auto memory = wants_memory(call.sandboxes.traits_of(sandbox->record), args.memory);
    if (!memory) co_return memory.error();
    const auto stopped =
        co_await call.sandboxes.lifecycle.hibernate(sandbox, Status::stopped, *memory);
    if (!stopped) co_return stopped.error().during("cannot stop " + sandbox->record.name);
    co_return view_of(*sandbox, call);
  }
};

struct Sleep : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_sleep",
      .summary = "Hibernate a sandbox as if it were idle: any use wakes it.",
      .route = "POST /v1/sandboxes/{sandbox}/sleep",
      .effect = Effect::adjusts};
  using Reply = SandboxView;

  static Task<Result<Reply>> run(Call& call, Sleep args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const SandboxPtr& sandbox = visit->sandbox();
    const auto turn = co_await take_turn(sandbox, call.stop);
    if (!turn) co_return turn.error();
    auto slept = expect_settled(*sandbox);
    if (sandbox->record.status == Status::running) {
      slept = co_await call.sandboxes.lifecycle.hibernate(
          sandbox, Status::sleeping, call.sandboxes.traits_of(sandbox->record).no_memory.empty());
    }
    if (!slept) co_return slept.error().during(sandbox->record.name + " cannot sleep");
    co_return view_of(*sandbox, call);
  }
};

struct Start : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_start",
                                      .summary = "Start a stopped sandbox where it left off.",
                                      .route = "POST /v1/sandboxes/{sandbox}/start",
                                      .effect = Effect::adjusts};
  using Reply = SandboxView;

  static Task<Result<Reply>> run(Call& call, Start args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const SandboxPtr& sandbox = visit->sandbox();
    const bool was_running = sandbox->record.status == Status::running;
    if (auto woken = co_await call.sandboxes.enter(sandbox, call.stop, true); !woken)
      co_return woken.error();
    co_return was_running ? view_of(*sandbox, call) : view_with_memory(*sandbox, call);
  }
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

  static Task<Result<Reply>> run(Call& call, HoldAwake args) {
    const auto visit = co_await call.sandboxes.use(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const SandboxPtr& sandbox = visit->sandbox();

    const auto turn = co_await take_turn(sandbox, call.stop);
    if (!turn) co_return turn.error();
    if (args.seconds > 0) {
      if (auto woken = co_await call.sandboxes.lifecycle.wake(sandbox, false); !woken)
        co_return woken.error();
    }
    SandboxRecord record = sandbox->record;
    record.hold = {unix_ms() + (1000 * args.seconds), args.reason};
    if (auto saved = co_await call.sandboxes.registry.update(record); !saved)
      co_return saved.error();
    co_return Reply{hold_view(record).value_or(HoldView{}), record.name, args.seconds > 0};
  }
};

}  // namespace

std::vector<Operation> state_operations() {
  return {declare<Fork>(), declare<Stop>(), declare<Sleep>(), declare<Start>(),
          declare<HoldAwake>()};
}

}  // namespace paddock
