#pragma once

#include "api/operation.h"

namespace paddock {

struct AuditEntry {
  std::string action;
  std::string subject;
  std::string detail;
  std::string result;
  std::string person;
  std::string key;
  std::string at;

  static void describe(Fields<AuditEntry>& fields) {
    fields.required("at", &AuditEntry::at);
    fields.required("person", &AuditEntry::person);
    fields.optional("key", &AuditEntry::key);
    fields.required("action", &AuditEntry::action);
    fields.required("subject", &AuditEntry::subject);
    fields.required("detail", &AuditEntry::detail);
    fields.required("result", &AuditEntry::result);
  }
};

struct AuditPage {
  std::vector<AuditEntry> entries;
  std::string next_cursor;
};

}  // namespace paddock

namespace paddock::api {

struct ListAudit {
  static constexpr OperationInfo info{.name = "audit_list",
                                      .summary =
                                          "List who did what, the newest first: your own entries, "
                                          "or for an administrator the workspace's.",
                                      .route = "GET /v1/audit",
                                      .scope = Scope::read_only};
  std::string person;
  std::string action;
  std::int64_t limit = 50;
  std::int64_t cursor = INT64_MAX;

  struct Reply : AuditPage {
    static void describe(Fields<Reply>& fields) {
      fields.required("entries", &Reply::entries,
                      "Each with at, person, key, action, subject, detail and result.");
      fields.optional("next_cursor", &Reply::next_cursor,
                      "There may be more: pass this as cursor.");
    }
  };

  static void describe(Fields<ListAudit>& fields) {
    fields.optional("person", &ListAudit::person, "Only theirs.")
        .audited(AuditRole::subject)
        .max_bytes(254);
    fields
        .optional("action", &ListAudit::action,
                  "Only actions that begin with this, such as image_build.")
        .max_bytes(100);
    fields.optional("limit", &ListAudit::limit, "The most to return. Default 50.").range(1, 1000);
    fields.optional("cursor", &ListAudit::cursor, "The next_cursor of the page before.");
  }
};

using AuditOperations = OperationList<ListAudit>;

}  // namespace paddock::api
