#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/picture.h"

namespace paddock {

struct Cell {
  std::string code;
  std::int64_t timeout_seconds = 600;
  bool reset = false;
};

}  // namespace paddock

namespace paddock::api {

struct RunPython : InSandbox, Cell, Described {
  static constexpr OperationInfo info{.name = "sandbox_python",
                                      .summary =
                                          "Run Python as a notebook cell. Variables persist from "
                                          "call to call, and through sleep, fork and checkpoint. "
                                          "The last value is returned, and plots are shown to you. "
                                          "Magics, !commands and top-level await work.",
                                      .route = "POST /v1/sandboxes/{sandbox}/python",
                                      .effect = Effect::runs};

  struct Reply {
    std::string out;
    std::string err;
    std::string result;
    std::string error;
    std::int64_t duration_ms = 0;
    bool timed_out = false;
    bool truncated = false;
    std::string note;
    std::vector<Picture> images;
    std::string execution_id;

    static void describe(Fields<Reply>& fields) {
      fields.required("stdout", &Reply::out, "Also of subprocesses and C code.");
      fields.required("stderr", &Reply::err, "Likewise.");
      fields.optional("result", &Reply::result, "The last value, as text.");
      fields.optional("error", &Reply::error, "The traceback, if it raised.")
          .audited(AuditRole::failure);
      fields.required("duration_ms", &Reply::duration_ms, "How long it ran.");
      fields.optional("timed_out", &Reply::timed_out, "It was interrupted at its time limit.");
      fields.optional("truncated", &Reply::truncated,
                      "Only the head and tail of a stream are given.");
      fields.optional(
          "note", &Reply::note,
          "That the kernel was restarted, a limit was hit, or a connection was blocked.");
      fields.optional("images", &Reply::images,
                      "Each with mime_type, and data in base64. Over MCP they are image blocks.");
      fields.optional("execution_id", &Reply::execution_id, "Its entry in the history.");
    }
  };

  static void describe(Fields<RunPython>& fields) {
    InSandbox::describe(fields);
    fields.required("code", &Cell::code, "The cell.").headline();
    fields
        .optional("timeout_seconds", &Cell::timeout_seconds,
                  "Then it is interrupted, and its variables stay. Default 600.")
        .range(1, 3600);
    fields.optional("reset", &Cell::reset, "Begin with a new kernel, without the variables.");
    Described::describe(fields);
  }
};

using PythonOperations = OperationList<RunPython>;

}  // namespace paddock::api
