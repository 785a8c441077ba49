#include "accounts/audit.h"

#include "base/clock.h"
#include "base/text.h"

namespace paddock {

namespace {

constexpr auto still_running = "running";

}  // namespace

Task<Result<>> Audit::load() {
  const auto last = co_await store_.query({"SELECT max(number) FROM audit"});
  if (!last) co_return last.error();
  last_number_ = parse_integer(last->at(0).at(0)).value_or(0);
  co_await batch_.add(
      {"UPDATE audit SET running = 0, record = json_set(record, '$.result', 'cut off: the gateway "
       "stopped') WHERE running"});
  co_return Result<>();
}

Task<> Audit::record(Caller caller, AuditEntry entry) {
  Running place = co_await take_number(caller.workspace);
  co_await write(std::move(place), std::move(caller), std::move(entry));
}

Task<Audit::Running> Audit::begin(Caller caller, AuditEntry entry) {
  const Running place = co_await take_number(caller.workspace);
  entry.result = still_running;
  co_await write(place, std::move(caller), std::move(entry));
  co_return place;
}

Task<> Audit::finish(Running running, Caller caller, AuditEntry entry) {
  return write(std::move(running), std::move(caller), std::move(entry));
}

Task<Audit::Running> Audit::take_number(std::string workspace) {
  if (++recorded_[workspace] % 10'000 == 0) {
    // By workspace, so that a busy one cannot push out another's.
    const Store::Statement prune{
        "DELETE FROM audit WHERE workspace = ?1 AND number <= (SELECT number FROM audit WHERE "
        "workspace = ?1 ORDER BY number DESC LIMIT 1 OFFSET 1000000)",
        {workspace}};
    co_await batch_.add(prune);
  }
  co_return Running{++last_number_, format_time(unix_ms())};
}

Task<> Audit::write(Running place, Caller caller, AuditEntry entry) {
  entry.person = caller.person;
  entry.key = caller.key;
  entry.at = place.at;
  return batch_.add(
      {"REPLACE INTO audit (number, workspace, person, record, running) VALUES (?, ?, ?, ?, ?)",
       {place.number, caller.workspace, caller.person, to_text(encode(entry)),
        entry.result == still_running ? 1 : 0}});
}

Task<Result<AuditPage>> Audit::list(Caller caller, std::string person, std::string action,
                                    std::int64_t limit, std::int64_t before) {
  if (caller.scope < Scope::admin) person = caller.person;
  co_await batch_.settle();
  Store::Statement select{"SELECT number, record FROM audit WHERE workspace = ?1 AND number < ?2",
                          {caller.workspace, before, limit}};
  if (!person.empty()) {
    select.sql += " AND person = ?4";
    select.parameters.emplace_back(person);
  }
  if (!action.empty()) {
    select.parameters.emplace_back(R"("action":")" + action);
    select.sql += " AND instr(record, ?" + std::to_string(select.parameters.size()) + ")";
  }
  select.sql += " ORDER BY number DESC LIMIT ?3";
  const auto rows = co_await store_.search(select);
  if (!rows) co_return rows.error();
  AuditPage page;
  for (const auto& row : *rows)
    page.entries.push_back(decode_text<AuditEntry>(row[1]).value_or(AuditEntry{}));
  if (std::ssize(*rows) == limit) page.next_cursor = rows->back()[0];
  co_return page;
}

}  // namespace paddock
