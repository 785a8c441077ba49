#pragma once

// Code in any language, in contexts that keep their variables.

#include "api/common_arguments.h"
#include "api/operation.h"
#include "base/codecs.h"
#include "wire/kernel_protocol.h"

namespace paddock::api {

struct CodeOutput {
  std::string kind;
  json::object data;
  std::string name;
  std::string value;
  std::string traceback;

  static void describe(Fields<CodeOutput>& fields) {
    fields.required("kind", &CodeOutput::kind).one_of({"value", "display", "error"});
    fields.optional("data", &CodeOutput::data);
    fields.optional("name", &CodeOutput::name);
    fields.optional("value", &CodeOutput::value);
    fields.optional("traceback", &CodeOutput::traceback);
  }
};

// Two forms that the Python kernel gives besides the usual ones.
inline constexpr auto columns_type = "application/vnd.paddock.columns+json";
inline constexpr auto chart_type = "application/vnd.paddock.chart+json";

struct NewContext : InSandbox {
  std::string language;
  std::string cwd;
  std::string user;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("language", &NewContext::language,
                  "python, which is the default, javascript, typescript, bash, or that of any "
                  "Jupyter kernel in the image.")
        .audited()
        .max_bytes(64);
    fields
        .optional("cwd", &NewContext::cwd,
                  "Where a new context begins. Default: where commands run.")
        .max_bytes(max_path_bytes);
    fields.optional("user", &NewContext::user, "Whom a new context runs as. Default: as commands.")
        .audited()
        .max_bytes(200);
  }
};

struct RunCode : NewContext, Described {
  static constexpr OperationInfo info{
      .name = "code_run",
      .summary =
          "Run a cell in a context, by default that of its language. With events, it sends "
          "\"started\" with the cell's number, and then \"stdout\", \"stderr\" and \"output\".",
      .route = "POST /v1/sandboxes/{sandbox}/code",
      .effect = Effect::runs};
  std::string code;
  std::string context;
  StringMap env;
  std::int64_t timeout_seconds = 600;

  struct Reply {
    std::string out;
    std::string err;
    std::vector<CodeOutput> outputs;
    std::int64_t number = 0;
    std::string error;
    std::int64_t duration_ms = 0;
    bool timed_out = false;
    bool truncated = false;
    bool restarted = false;
    std::string note;
    std::string execution_id;

    static void describe(Fields<Reply>& fields) {
      fields.required("stdout", &Reply::out, "Also of subprocesses.");
      fields.required("stderr", &Reply::err, "Likewise.");
      fields.required("outputs", &Reply::outputs,
                      "Unless they were sent as events. Each has the kind value or display, with "
                      "data by media type, or the kind error, with name, value and traceback.");
      fields.required("number", &Reply::number, "Of the cell in its context, from 1.");
      fields.optional("error", &Reply::error, "What it raised, in a line.")
          .audited(AuditRole::failure);
      fields.required("duration_ms", &Reply::duration_ms, "How long it ran.");
      fields.optional("timed_out", &Reply::timed_out, "It was interrupted at its time limit.");
      fields.optional("truncated", &Reply::truncated,
                      "Only the ends of a stream, or only the first 32 MiB of outputs, are given.");
      fields.optional("restarted", &Reply::restarted, "The kernel ended, with its variables.");
      fields.optional("note", &Reply::note,
                      "Why that happened, a limit that was hit, or a connection that was blocked.");
      fields.optional("execution_id", &Reply::execution_id, "Its entry in the history.");
    }
  };

  static void describe(Fields<RunCode>& fields) {
    NewContext::describe(fields);
    fields.required("code", &RunCode::code, "The cell.").headline().max_bytes(wire::max_file_bytes);
    fields.optional("context", &RunCode::context, "Its id, in place of a language.").max_bytes(64);
    fields.optional("env", &RunCode::env, "More variables, for this cell only. Never recorded.")
        .sensitive()
        .max_bytes(200 * kib);
    fields
        .optional("timeout_seconds", &RunCode::timeout_seconds,
                  "Then it is interrupted, and its variables stay. Default 600.")
        .range(1, 366 * 86'400);
    Described::describe(fields);
  }
};

struct CreateContext : NewContext {
  static constexpr OperationInfo info{.name = "context_create",
                                      .summary = "Start another kernel, with variables of its own.",
                                      .route = "POST /v1/sandboxes/{sandbox}/contexts",
                                      .effect = Effect::runs};
  using Reply = wire::Context;
};

struct ListContexts : InSandbox {
  static constexpr OperationInfo info{.name = "context_list",
                                      .summary = "List a sandbox's contexts.",
                                      .route = "GET /v1/sandboxes/{sandbox}/contexts",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<wire::Context> contexts;

    static void describe(Fields<Reply>& fields) {
      fields.required("contexts", &Reply::contexts, "Each as context_create gives it.");
    }
  };
};

struct OnContext : InSandbox {
  using Reply = wire::Context;
  std::string context;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("context", &OnContext::context, "Its id.")
        .audited(AuditRole::subject)
        .max_bytes(64);
  }
};

struct RestartContext : OnContext {
  static constexpr OperationInfo info{
      .name = "context_restart",
      .summary = "Give a context a new kernel, without the variables.",
      .route = "POST /v1/sandboxes/{sandbox}/contexts/{context}/restart",
      .effect = Effect::runs};
};

struct DeleteContext : OnContext {
  static constexpr OperationInfo info{.name = "context_delete",
                                      .summary = "End a context, with all that it has started.",
                                      .route = "DELETE /v1/sandboxes/{sandbox}/contexts/{context}",
                                      .effect = Effect::replaces};
};

using ContextOperations =
    OperationList<RunCode, CreateContext, ListContexts, RestartContext, DeleteContext>;

}  // namespace paddock::api
