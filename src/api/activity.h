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

  struct Reply {
    std::vector<CallView> calls;
    std::int64_t next_since = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("calls", &Reply::calls,
                      "Oldest first, each as activity_get gives it, but without its content.");
      fields.required("next_since", &Reply::next_since, "Pass this as since.");
    }
  };

  static void describe(Fields<ListActivity>& fields) {
    fields.optional("since", &ListActivity::since, "Only those that began or ended after this.");
    fields.optional("wait_seconds", &ListActivity::wait_seconds, "How long to wait for one.")
        .range(0, 50);
  }
};

struct GetActivity {
  static constexpr OperationInfo info{
      .name = "activity_get",
      .summary = "Get one of the latest calls. Each text is cut after 16 KiB.",
      .route = "GET /v1/activity/{id}",
      .watched = false};
  std::string id;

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

  static void describe(Fields<GetActivity>& fields) {
    fields.required("id", &GetActivity::id, "Its call_ id.")
        .audited(AuditRole::subject)
        .max_bytes(200);
  }
};

using ActivityOperations = OperationList<ListActivity, GetActivity>;

}  // namespace paddock::api
