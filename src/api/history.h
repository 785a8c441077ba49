#pragma once

#include "api/execution.h"
#include "api/operation.h"

namespace paddock {

struct HistoryFilter {
  std::string sandbox;  // An id or a name.
  std::string type;
  std::string tags;  // Any of them, as a part of the execution's, in any letter case.
  bool success_only = false;
  bool has_notes = false;
  bool has_description = false;
  std::int64_t limit = 50;
  std::string cursor;
  std::string query;
};

struct HistoryPage {
  std::vector<Execution> executions;
  std::int64_t total = 0;
  std::string next_cursor;
};

struct Annotation {
  std::optional<std::string> description;
  std::optional<std::string> tags;
  std::optional<std::string> notes;
};

}  // namespace paddock

namespace paddock::api {

template <class Arguments>
void describe_history_scope(Fields<Arguments>& fields) {
  fields
      .optional("sandbox", &HistoryFilter::sandbox,
                "A sandbox's name or id, also of a deleted one.")
      .names_sandbox()
      .max_bytes(200);
  fields.optional("exec_type", &HistoryFilter::type, "Only this kind.")
      .one_of({"python", "shell", "code", "browser", "browser_batch"});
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
    describe_history_scope(fields);
    fields
        .optional(
            "query", &Self::query,
            "Part of the code or the output, in any letter case. The latest 10,000 are searched.")
        .headline()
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
};

struct LastExecution : HistoryFilter {
  static constexpr OperationInfo info{.name = "execution_last",
                                      .summary = "Get the latest execution.",
                                      .route = "GET /v1/executions/last",
                                      .scope = Scope::read_only};
  using Reply = Execution;

  static void describe(Fields<LastExecution>& fields) { describe_history_scope(fields); }
};

struct OnExecution {
  using Reply = Execution;
  std::string id;
  std::string sandbox;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("execution_id", &OnExecution::id, "Its exe_ id.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.optional("sandbox", &OnExecution::sandbox, "The sandbox that it must have run in.")
        .names_sandbox()
        .max_bytes(200);
  }
};

struct GetExecution : OnExecution {
  static constexpr OperationInfo info{.name = "execution_get",
                                      .summary = "Get one execution, with its code and output.",
                                      .route = "GET /v1/executions/{execution_id}",
                                      .scope = Scope::read_only};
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
};

using HistoryOperations =
    OperationList<ListExecutions, LastExecution, GetExecution, AnnotateExecution>;

}  // namespace paddock::api
