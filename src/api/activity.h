#pragma once

#include "api/operation.h"
#include "api/picture.h"
#include "base/codecs.h"

namespace paddock::api {

struct CallView {
  std::string id;
  std::string operation;
  std::string person;
  std::string sandbox;
  std::string sandbox_id;
  std::string gist;
  std::string started_at;
  std::int64_t duration_ms = 0;
  std::string outcome;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("id", &CallView::id, "Its call_ id.");
    fields.required("operation", &CallView::operation, "What the tool or route does.");
    fields.required("person", &CallView::person, "Who made it.");
    fields.optional("sandbox", &CallView::sandbox, "As the caller named it.");
    fields.optional("sandbox_id", &CallView::sandbox_id, "Its id, if there was such a sandbox.");
    fields.optional("gist", &CallView::gist, "Its main argument, on one line.");
    fields.required("started_at", &CallView::started_at, "In RFC 3339.");
    fields.required("duration_ms", &CallView::duration_ms, "How long it ran, or has run.");
    fields.optional("outcome", &CallView::outcome, "As in the audit. Absent while it runs.");
  }
};

struct ListActivity {
  static constexpr OperationInfo info{
      .name = "activity_list",
      .summary =
          "List the latest calls, of up to 500: your own, or for an administrator the workspace's.",
      .route = "GET /v1/activity",
      .watched = false};
  std::int64_t since = 0;
  std::int64_t wait_seconds = 0;
  std::string query;
  std::string cursor;

  struct Reply {
    std::vector<CallView> calls;
    std::int64_t next_since = 0;
    std::string next_cursor;

    static void describe(Fields<Reply>& fields) {
      fields.required("calls", &Reply::calls,
                      "Oldest first, each as activity_get gives it, but without its content.");
      fields.required("next_since", &Reply::next_since, "Pass this as since.");
      fields.optional("next_cursor", &Reply::next_cursor,
                      "There may be older ones: pass this as cursor.");
    }
  };

  static void describe(Fields<ListActivity>& fields) {
    fields.optional("since", &ListActivity::since, "Only those that began or ended after this.");
    fields.optional("wait_seconds", &ListActivity::wait_seconds, "How long to wait for one.")
        .range(0, 50);
    fields
        .optional("query", &ListActivity::query,
                  "Only those with this text in their operation, person, sandbox, gist or outcome.")
        .max_bytes(200);
    fields
        .optional("cursor", &ListActivity::cursor,
                  "Only those before the call with this id, such as next_cursor.")
        .max_bytes(200);
  }
};

struct OnCall {
  std::string id;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("id", &OnCall::id, "Its call_ id.").audited(AuditRole::subject).max_bytes(200);
  }
};

struct GetActivity : OnCall {
  static constexpr OperationInfo info{.name = "activity_get",
                                      .summary = "Get one call. Each text is cut after 16 KiB.",
                                      .route = "GET /v1/activity/{id}",
                                      .watched = false};

  struct Reply : CallView {
    json::object arguments;
    json::object result;
    std::vector<Picture> images;

    static void describe(Fields<Reply>& fields) {
      CallView::describe(fields);
      fields.required("arguments", &Reply::arguments, "Without variables and standard input.");
      fields.optional("result", &Reply::result,
                      "Or an object with error. While a command or a cell runs, its stdout and "
                      "stderr so far.");
      fields.optional("images", &Reply::images, "Each with mime_type, and data in base64.");
    }
  };
};

struct CancelCall : OnCall {
  static constexpr OperationInfo info{
      .name = "activity_cancel",
      .summary = "Stop a running call. A command is killed, and a cell is interrupted.",
      .route = "POST /v1/activity/{id}/cancel",
      .effect = Effect::replaces,
      .watched = false};
  using Reply = Empty;
};

using ActivityOperations = OperationList<ListActivity, GetActivity, CancelCall>;

}  // namespace paddock::api
