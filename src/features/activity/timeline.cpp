#include "features/activity/timeline.h"

#include <fmt/core.h>

#include "base/codecs.h"
#include "store/pruning.h"
#include "wire/masker.h"

namespace paddock {
namespace {

constexpr std::int64_t max_timeline_rows = 500'000;  // In a workspace.
// If the database is that far behind, further calls are stored without their content.
constexpr std::size_t max_unsaved_bytes = 64 * mib;
constexpr auto timeline_columns =
    "number, at, workspace, person, by_admin, is_call, sandbox_id, sandbox, name, gist, outcome, "
    "duration_ms";

std::string content_label(std::int64_t number) { return "call " + std::to_string(number); }

std::int64_t integer_of(const std::string& text) { return parse_integer(text).value_or(0); }

Store::Statement saving_entry(const WatchedCall& entry, bool is_call) {
  return {fmt::format("REPLACE INTO timeline ({}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      timeline_columns),
          {entry.number, entry.started_unix_ms, entry.caller.workspace, entry.caller.person,
           entry.caller.scope == Scope::admin ? 1 : 0, is_call ? 1 : 0, entry.sandbox_id,
           entry.sandbox, entry.operation, entry.gist, entry.outcome, entry.duration_ms}};
}

Store::Statement selecting(const Caller& caller, const TimelineFilter& filter) {
  Store::Statement select{fmt::format("SELECT {} FROM timeline WHERE number < ?", timeline_columns),
                          {filter.before}};
  const auto add = [&](std::string_view condition, Store::Value value) {
    select.sql += condition;
    select.parameters.push_back(std::move(value));
  };
  // The plus keeps SQLite from using the workspace's index, where the sandbox's is better.
  add(filter.sandbox_id.empty() ? " AND workspace = ?" : " AND +workspace = ?", caller.workspace);
  if (!filter.sandbox_id.empty()) add(" AND sandbox_id = ?", filter.sandbox_id);
  if (filter.calls != filter.events) add(" AND is_call = ?", filter.calls ? 1 : 0);
  if (caller.scope < Scope::admin) add(" AND person IN ('', ?) AND NOT by_admin", caller.person);
  if (!filter.query.empty()) {
    add(" AND instr(lower(name || ' ' || sandbox || ' ' || gist || ' ' || person || ' ' || "
        "outcome), ?)",
        lowercase(filter.query));
  }
  add(" ORDER BY number DESC LIMIT ?", filter.limit);
  return select;
}

}  // namespace

bool mentions(const WatchedCall& call, std::string_view query) {
  return query.empty() ||
         lowercase(
             join({call.operation, call.sandbox, call.gist, call.caller.person, call.outcome}, " "))
                 .find(lowercase(query)) != std::string::npos;
}

Task<Result<>> Timeline::load() {
  const auto last = co_await store_.query({"SELECT max(number) FROM timeline"});
  if (!last) co_return last.error();
  activity_.count_from(integer_of(last->at(0).at(0)));
  first_number_ = activity_.next_number();
  activity_.on_change = [this](const Activity::CallPtr& call) { remember(call, true); };
  co_return Result<>();
}

Result<> Timeline::before_call(Call& call, const OperationInfo& /*operation*/,
                               std::string_view sandbox) {
  if (!call.watched || sandbox.empty()) return {};
  if (const auto found = registry_.find(call.caller, sandbox))
    call.watched->sandbox_id = (*found)->record().id;
  return {};
}

void Timeline::on_event(const SandboxRecord& record, const SandboxEvent& event) {
  // The name of a blocked host is the guest's choice, and arrives in lowercase.
  std::string detail = event.detail;
  for (const auto& value : leases_.given_to(record, {record.workspace, record.owner}))
    wire::mask(detail, {value, lowercase(value)});
  remember(
      std::make_shared<WatchedCall>(WatchedCall{.number = activity_.next_number(),
                                                .caller = {record.workspace, record.audience()},
                                                .operation = std::string(name_of(event.type)),
                                                .sandbox = record.name,
                                                .sandbox_id = record.id,
                                                .gist = one_line(detail, 1000)}),
      false);
}

void Timeline::remember(Activity::CallPtr entry, bool is_call) {
  if (limits_.retention == 0s) return;
  if (unsaved_.empty()) spawn(save_soon());
  unsaved_bytes_ += entry->bytes;
  const std::int64_t number = entry->number;
  if (unsaved_bytes_ <= max_unsaved_bytes) {
    unsaved_[number] = {std::move(entry), is_call, is_call};
    return;
  }
  entry = std::make_shared<WatchedCall>(*entry);
  entry->arguments = entry->result = {};
  entry->images = {};
  unsaved_[number] = {std::move(entry), is_call, false};
}

// Most calls have ended by then, and so are written only once.
Task<> Timeline::save_soon() {
  co_await sleep_for(100ms);
  co_await save();
}

Task<> Timeline::save() {
  const auto permit = co_await saving_.acquire();
  if (unsaved_.empty()) co_return;
  const auto entries = std::exchange(unsaved_, {});
  unsaved_bytes_ = 0;
  const bool has_room = !store_.disk_is_nearly_full();
  for (const auto& [number, unsaved] : entries) {
    const WatchedCall& entry = *unsaved.entry;
    written_bytes_[entry.caller.workspace] += 256;
    co_await batch_.add(saving_entry(entry, unsaved.is_call));
    if (!unsaved.with_content || !has_room) continue;
    std::string sealed = keyring_.seal(content_label(number),
                                       to_text(json::object{{"arguments", entry.arguments},
                                                            {"result", entry.result},
                                                            {"images", encode(entry.images)}}));
    const std::int64_t bytes = std::ssize(sealed);
    written_bytes_[entry.caller.workspace] += bytes;
    co_await batch_.add(
        {"REPLACE INTO call_contents (number, at, workspace, bytes, sealed) VALUES (?, ?, ?, ?, ?)",
         {number, entry.started_unix_ms, entry.caller.workspace, bytes, std::move(sealed)}});
  }
}

Task<> Timeline::settle() {
  co_await save();
  co_await batch_.settle();
}

// By workspace, so that a busy one cannot push out another's.
Task<> Timeline::trim(std::string workspace) {
  co_await batch_.settle();
  const auto edges = co_await store_.search(
      {"SELECT (SELECT number FROM timeline WHERE workspace = ?1 ORDER BY number DESC LIMIT 1 "
       "OFFSET ?2), "
       "(SELECT number FROM (SELECT number, sum(bytes) OVER (ORDER BY number DESC) AS total "
       "FROM call_contents WHERE workspace = ?1) WHERE total > ?3 LIMIT 1)",
       {workspace, max_timeline_rows, limits_.content_bytes}});
  if (!edges) co_return;
  const std::int64_t last_row = integer_of(edges->at(0).at(0));
  const std::int64_t last_content = std::max(last_row, integer_of(edges->at(0).at(1)));
  co_await prune(store_, "timeline", "workspace = ?", "number <= ?", {workspace, last_row});
  co_await prune(store_, "call_contents", "workspace = ?", "number <= ?",
                 {workspace, last_content});
}

Task<> Timeline::sweep() {
  for (Deadline due;; co_await sleep_for(1s)) {
    const bool is_due = Clock::now() >= due;
    if (is_due) {
      due = after(std::clamp<Milliseconds>(limits_.retention, 1s, 10min));
      for (const char* table : {"timeline", "call_contents"})
        co_await prune(store_, table, "1", "at < ?", {unix_ms() - limits_.retention.count()});
    }
    for (auto& [workspace, bytes] : written_bytes_) {
      if (bytes == 0 || (!is_due && bytes < limits_.content_bytes / 20)) continue;
      bytes = 0;
      co_await trim(workspace);
    }
  }
}

TimelineRow Timeline::row_from(const Store::Row& row) const {
  TimelineRow entry{{.number = integer_of(row[0]),
                     .caller = {row[2], row[3], row[4] == "1" ? Scope::admin : Scope::sandboxes},
                     .operation = row[8],
                     .sandbox = row[7],
                     .sandbox_id = row[6],
                     .gist = row[9],
                     .outcome = row[10],
                     .started_unix_ms = integer_of(row[1]),
                     .duration_ms = integer_of(row[11])},
                    row[5] == "1"};
  if (entry.outcome.empty() && entry.number < first_number_)
    entry.outcome = "cut off: the gateway stopped";
  return entry;
}

Task<Result<std::vector<TimelineRow>>> Timeline::list(Caller caller, TimelineFilter filter) {
  co_await settle();
  // An index gives a sandbox's calls in order, and its events, but not both together.
  std::vector<TimelineFilter> parts{filter};
  if (filter.calls && filter.events) {
    parts.push_back(filter);
    parts[0].calls = parts[1].events = false;
  }
  std::vector<TimelineRow> entries;
  for (const TimelineFilter& part : parts) {
    const auto rows = co_await store_.search(selecting(caller, part));
    if (!rows) co_return rows.error();
    for (const auto& row : *rows) entries.push_back(row_from(row));
  }
  std::ranges::sort(entries, std::greater(), &TimelineRow::number);
  entries.resize(std::min(std::ssize(entries), filter.limit));
  co_return entries;
}

Task<Result<WatchedCall>> Timeline::find_call(Caller caller, std::int64_t number) {
  co_await settle();
  const auto rows = co_await store_.search(
      {fmt::format("SELECT {}, (SELECT sealed FROM call_contents WHERE number = ?1) FROM timeline "
                   "WHERE number = ?1 AND is_call",
                   timeline_columns),
       {number}});
  if (!rows) co_return rows.error();
  WatchedCall call = rows->empty() ? WatchedCall{} : row_from(rows->front());
  if (rows->empty() || !may_see(caller, call))
    co_return Error{Code::not_found, "there is no such call",
                    "List the activity. Old calls are removed."};
  const json::value content =
      parse_json(keyring_.unseal(content_label(number), rows->front().back()).value_or(""))
          .value_or(nullptr);
  call.arguments = decode<json::object>(member(content, "arguments")).value_or(json::object());
  call.result =
      decode<json::object>(member(content, "result"))
          .value_or(json::object{{"note", "Its arguments and its result are no longer kept."}});
  call.images =
      decode<std::vector<Picture>>(member(content, "images")).value_or(std::vector<Picture>());
  co_return call;
}

}  // namespace paddock
