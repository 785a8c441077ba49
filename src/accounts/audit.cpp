#include "accounts/audit.h"

#include "base/clock.h"

namespace paddock {

void AuditEntry::describe(Fields<AuditEntry>& fields) {
  fields.required("at", &AuditEntry::at);
  fields.required("person", &AuditEntry::person);
  fields.required("action", &AuditEntry::action);
  fields.required("subject", &AuditEntry::subject);
  fields.required("detail", &AuditEntry::detail);
  fields.required("result", &AuditEntry::result);
}

Task<Result<>> Audit::record(Caller caller, AuditEntry entry) {
  entry.person = caller.person;
  entry.at = format_time(unix_ms());
  return store_.change({{"INSERT INTO audit (workspace, record) VALUES (?, ?)",
                         {caller.workspace, to_text(encode(entry))}},
                        {"DELETE FROM audit WHERE number <= last_insert_rowid() - 1000000"}});
}

Task<Result<AuditPage>> Audit::list(Caller caller, std::int64_t limit, std::int64_t before) {
  const auto rows =
      co_await store_.query({"SELECT number, record FROM audit WHERE workspace = ? AND number < ? "
                             "ORDER BY number DESC LIMIT ?",
                             {caller.workspace, before, limit}});
  if (!rows) co_return rows.error();
  AuditPage page;
  for (const auto& row : *rows)
    page.entries.push_back(decode_text<AuditEntry>(row[1]).value_or(AuditEntry{}));
  if (std::ssize(*rows) == limit) page.next_cursor = rows->back()[0];
  co_return page;
}

}  // namespace paddock
