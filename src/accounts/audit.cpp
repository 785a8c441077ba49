#include "accounts/audit.h"

#include "base/clock.h"

namespace paddock {

void AuditEntry::describe(Fields<AuditEntry>& fields) {
  fields.required("at", &AuditEntry::at);
  fields.required("person", &AuditEntry::person);
  fields.optional("key", &AuditEntry::key);
  fields.required("action", &AuditEntry::action);
  fields.required("subject", &AuditEntry::subject);
  fields.required("detail", &AuditEntry::detail);
  fields.required("result", &AuditEntry::result);
}

Task<> Audit::record(Caller caller, AuditEntry entry) {
  entry.person = caller.person;
  entry.key = caller.key;
  entry.at = format_time(unix_ms());
  if (++recorded_[caller.workspace] % 10'000 == 0) {
    // By workspace, so that a busy one cannot push out another's.
    const Store::Statement prune{
        "DELETE FROM audit WHERE workspace = ?1 AND number <= (SELECT number FROM audit WHERE "
        "workspace = ?1 ORDER BY number DESC LIMIT 1 OFFSET 1000000)",
        {caller.workspace}};
    co_await batch_.add(prune);
  }
  const Store::Statement insert{"INSERT INTO audit (workspace, person, record) VALUES (?, ?, ?)",
                                {caller.workspace, caller.person, to_text(encode(entry))}};
  co_await batch_.add(insert);
}

Task<Result<AuditPage>> Audit::list(Caller caller, std::string person, std::int64_t limit,
                                    std::int64_t before) {
  if (caller.scope < Scope::admin) person = caller.person;
  co_await batch_.flush();
  Store::Statement select{"SELECT number, record FROM audit WHERE workspace = ?1 AND number < ?2",
                          {caller.workspace, before, limit}};
  if (!person.empty()) {
    select.sql += " AND person = ?4";
    select.parameters.emplace_back(person);
  }
  select.sql += " ORDER BY number DESC LIMIT ?3";
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  AuditPage page;
  for (const auto& row : *rows)
    page.entries.push_back(decode_text<AuditEntry>(row[1]).value_or(AuditEntry{}));
  if (std::ssize(*rows) == limit) page.next_cursor = rows->back()[0];
  co_return page;
}

}  // namespace paddock
