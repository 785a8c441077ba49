#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

// A name means the sandbox that has it now, or else all that ever had it.
std::string history_key(const Call& call, const std::string& reference) {
  const auto sandbox = call.sandboxes.registry.find(call.caller, reference);
  return sandbox ? (*sandbox)->record.id : reference;
}

template <class Arguments>
void describe_scope(Fields<Arguments>& fields) {
  fields
      .optional("sandbox", &HistoryFilter::sandbox,
                "A sandbox's name or id, also of a deleted one.")
      .max_bytes(200);
  fields.optional("exec_type", &HistoryFilter::type, "Only this kind.")
      .one_of({"python", "shell", "browser", "browser_batch"});
}

struct ListExecutions : HistoryFilter {
  static constexpr OperationInfo info{
      .name = "execution_list",
      .summary = "List past shell, Python and browser executions, the newest first.",
      .route = "GET /v1/executions",
      .scope = Scope::read_only};

  struct Reply : HistoryPage {
    static void describe(Fields<Reply>& fields) {
      fields.required("executions", &Reply::executions,
                      "Each as execution_get gives it, with only the beginning of its texts.");
      fields.required("total", &Reply::total,
                      "How many match, on all pages, counted up to 10,000.");
      fields.optional("next_cursor", &Reply::next_cursor, "There are more: pass this as cursor.");
    }
  };

  static void describe(Fields<ListExecutions>& fields) {
    using Self = HistoryFilter;
    describe_scope(fields);
    fields
        .optional(
            "query", &Self::query,
            "Part of the code or the output, in any letter case. The latest 10,000 are searched.")
        .max_bytes(1000);
    fields.optional("success_only", &Self::success_only, "Only those that succeeded.");
    fields
        .optional("tags", &Self::tags,
                  "With commas. One must be part of an execution's tags, in any letter case.")
        .max_bytes(1000);
    fields.optional("has_notes", &Self::has_notes, "Only those with notes.");
    fields.optional("has_description", &Self::has_description, "Only those with a description.");
    fields.optional("limit", &Self::limit, "The most to return. Default 50.").range(1, 500);
    fields.optional("cursor", &Self::cursor, "The next_cursor of the page before.").max_bytes(100);
  }

  static Task<Result<Reply>> run(Call& call, ListExecutions args) {
    if (const auto live = call.sandboxes.registry.find(call.caller, args.sandbox);
        !live && !args.sandbox.empty()) {
      const auto any =
          co_await call.services.history.list(call.caller, {.sandbox = args.sandbox, .limit = 1});
      if (any && any->total == 0) co_return live.error();
    }
    args.sandbox = history_key(call, args.sandbox);
    auto page = co_await call.services.history.list(call.caller, args);
    if (!page) co_return page.error();
    co_return Reply{std::move(*page)};
  }
};

struct LastExecution : HistoryFilter {
  static constexpr OperationInfo info{.name = "execution_last",
                                      .summary = "Get the latest execution.",
                                      .route = "GET /v1/executions/last",
                                      .scope = Scope::read_only};
  using Reply = Execution;

  static void describe(Fields<LastExecution>& fields) { describe_scope(fields); }

  static Task<Result<Reply>> run(Call& call, LastExecution args) {
    const auto page = co_await call.services.history.list(
        call.caller, {.sandbox = history_key(call, args.sandbox), .type = args.type, .limit = 1});
    if (!page) co_return page.error();
    if (page->executions.empty())
      co_return Error{Code::not_found, "there is no such execution yet", "Run something first."};
    co_return co_await call.services.history.find(call.caller, page->executions[0].id);
  }
};

struct OnExecution {
  using Reply = Execution;
  std::string id;
  std::string sandbox;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("execution_id", &OnExecution::id, "Its exe_ id.").max_bytes(200);
    fields.optional("sandbox", &OnExecution::sandbox, "The sandbox that it must have run in.")
        .max_bytes(200);
  }

  static Task<Result<Execution>> find(Call& call, OnExecution args) {
    auto execution = co_await call.services.history.find(call.caller, args.id);
    if (!execution || args.sandbox.empty() || args.sandbox == execution->sandbox ||
        args.sandbox == execution->sandbox_id)
      co_return execution;
    co_return Error{Code::not_found, args.id + " did not run in " + quote(args.sandbox),
                    "It ran in " + execution->sandbox_id + "."};
  }
};

struct GetExecution : OnExecution {
  static constexpr OperationInfo info{.name = "execution_get",
                                      .summary = "Get one execution, with its code and output.",
                                      .route = "GET /v1/executions/{execution_id}",
                                      .scope = Scope::read_only};

  static Task<Result<Reply>> run(Call& call, const GetExecution& args) { return find(call, args); }
};

struct AnnotateExecution : OnExecution, Annotation {
  static constexpr OperationInfo info{
      .name = "execution_annotate",
      .summary =
          "Replace an execution's description, tags or notes. Those that you leave out stay.",
      .route = "PATCH /v1/executions/{execution_id}",
      .effect = Effect::replaces};

  static void describe(Fields<AnnotateExecution>& fields) {
    OnExecution::describe(fields);
    fields.optional("description", &Annotation::description, "What it is for.").max_bytes(4000);
    fields.optional("tags", &Annotation::tags, "With commas.").max_bytes(1000);
    fields.optional("notes", &Annotation::notes, "What was learnt from it.").max_bytes(32'000);
  }

  static Task<Result<Reply>> run(Call& call, AnnotateExecution args) {
    if (auto found = co_await find(call, args); !found) co_return found;
    co_return co_await call.services.history.annotate(call.caller, args.id, args);
  }
};

}  // namespace

// The route with a fixed word comes before the one that it would also fit.
std::vector<Operation> history_operations() {
  return {declare<ListExecutions>(), declare<LastExecution>(), declare<GetExecution>(),
          declare<AnnotateExecution>()};
}

}  // namespace paddock
