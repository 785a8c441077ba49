#pragma once

// The tools of connected servers, as a sandbox has them.

#include "api/common_arguments.h"
#include "api/operation.h"
#include "base/codecs.h"
#include "base/units.h"

namespace paddock::api {

struct ListTools : InSandbox {
  static constexpr OperationInfo info{.name = "connection_tools",
                                      .summary =
                                          "Find the tools of the MCP servers that the workspace "
                                          "has connected, with their input schemas.",
                                      .route = "POST /v1/sandboxes/{sandbox}/connections/tools",
                                      .effect = Effect::fetches};
  std::string query;

  struct Reply {
    Document tools{json::array()};
    Strings problems;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("tools", &Reply::tools,
                      "Each with connection, name, description and input_schema.");
      fields.optional("problems", &Reply::problems, "Of the connections that gave no list.");
      fields.optional("note", &Reply::note, "That schemas or tools were left out.");
    }
  };

  static void describe(Fields<ListTools>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("query", &ListTools::query,
                  "Words that must all be in a tool's connection, name or description.")
        .headline()
        .max_bytes(200);
  }
};

struct CallTool : InSandbox {
  static constexpr OperationInfo info{
      .name = "connection_call",
      .summary = "Call a tool that connection_tools has listed. The gateway signs the call in.",
      .route = "POST /v1/sandboxes/{sandbox}/connections/call",
      .effect = Effect::runs,
      .any_code = false};
  std::string connection;
  std::string tool;
  json::object arguments;
  std::int64_t timeout_seconds = 120;

  struct Reply {
    Document content{json::array()};
    json::object structured_content;
    bool is_error = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("content", &Reply::content,
                      "Text and image blocks. Any other kind comes as its JSON, in a text block.");
      fields.optional("structured_content", &Reply::structured_content,
                      "If the tool gave an object.");
      fields.optional("is_error", &Reply::is_error, "The tool ran, and failed.")
          .audited(AuditRole::failure);
    }
  };

  static void describe(Fields<CallTool>& fields) {
    InSandbox::describe(fields);
    fields.required("connection", &CallTool::connection, "Its name.").audited().max_bytes(63);
    fields.required("tool", &CallTool::tool, "The tool's name.")
        .audited()
        .headline()
        .max_bytes(1000);
    fields.optional("arguments", &CallTool::arguments, "As its input schema says.")
        .max_bytes(4 * mib);
    fields.optional("timeout_seconds", &CallTool::timeout_seconds, "Default 120.").range(1, 3600);
  }
};

using ConnectionToolOperations = OperationList<ListTools, CallTool>;

}  // namespace paddock::api
