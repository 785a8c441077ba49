#include "features/history/history.h"

#include <fmt/core.h>

#include <set>

#include "base/ids.h"
#include "base/log.h"
#include "base/units.h"
#include "base/utf8.h"
#include "store/pruning.h"

namespace paddock {
namespace {

constexpr std::size_t max_output_bytes = 32 * kib;
constexpr std::size_t max_listed_bytes = 300;

constexpr std::int64_t max_records = 1'000'000;

// What a list shows is a column of its own, so that a page never reads whole outputs.
std::vector<Store::Value> columns_of(const Execution& execution) {
  Execution brief = execution;
  brief.commands.clear();
  for (std::string* text : {&brief.code, &brief.output, &brief.error, &brief.notes}) {
    if (text->size() > max_listed_bytes)
      *text = std::string(without_partial_end(text->substr(0, max_listed_bytes))) + "…";
  }
  return {lowercase(execution.tags),       execution.description.empty() ? 0 : 1,
          execution.notes.empty() ? 0 : 1, to_text(encode(brief)),
          to_text(encode(execution)),      execution.id};
}

Store::Statement conditions_of(const Caller& caller, const HistoryFilter& filter) {
  Store::Statement where{" FROM executions WHERE workspace = ?", {caller.workspace}};
  const auto add = [&](const char* sql, const std::string& value) {
    if (value.empty()) return;
    where.sql += sql;
    where.parameters.emplace_back(value);
  };
  add(is_id(filter.sandbox, "sbx") ? " AND sandbox_id = ?" : " AND sandbox = ?", filter.sandbox);
  add(" AND type = ?", filter.type);
  if (caller.scope < Scope::admin) add(" AND audience IN ('', ?)", caller.person);
  const std::string tags = lowercase(normal_tags(filter.tags));
  where.sql += tags.empty() ? " AND (1" : " AND tags != '' AND (0";
  for (const auto tag : split(tags, ',')) add(" OR instr(tags, ?)", std::string(tag));
  where.sql += ")";
  if (!filter.query.empty()) {
    // Bounded, since it reads whole outputs.
    add(" AND number IN (SELECT number FROM executions WHERE workspace = ? ORDER BY number DESC "
        "LIMIT 10000)",
        caller.workspace);
    add(" AND instr(lower(json_extract(record, '$.code') || char(10) || json_extract(record, "
        "'$.output') || "
        "char(10) || json_extract(record, '$.error')), ?)",
        lowercase(filter.query));
  }
  if (filter.success_only) where.sql += " AND success";
  if (filter.has_notes) where.sql += " AND has_notes";
  if (filter.has_description) where.sql += " AND has_description";
  return where;
}

}  // namespace

std::string both_ends(std::string_view text) {
  if (text.size() <= max_output_bytes) return std::string(text);
  constexpr std::size_t half = max_output_bytes / 2;
  return fmt::format("{}\n[{} bytes omitted]\n{}", without_partial_end(text.substr(0, half)),
                     text.size() - max_output_bytes,
                     without_partial_start(text.substr(text.size() - half)));
}

std::string normal_tags(std::string_view tags) {
  std::set<std::string_view> all;
  for (const auto tag : split(tags, ',')) all.insert(trim(tag));
  all.erase("");
  return join(Names(all.begin(), all.end()), ",");
}

Task<std::string> History::record(std::string workspace, std::string audience,
                                  Execution execution) {
  if (retention_ == 0s || store_.disk_is_nearly_full()) co_return "";
  execution.id = new_id("exe");
  execution.created_at = format_time(unix_ms());
  execution.tags = normal_tags(execution.tags);
  execution.output = both_ends(execution.output);
  execution.error = both_ends(execution.error);
  Store::Statement insert{
      "INSERT INTO executions (tags, has_description, has_notes, brief, record, id, workspace, "
      "sandbox_id, sandbox, type, success, created_unix_ms, audience) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      columns_of(execution)};
  insert.parameters.insert(insert.parameters.end(),
                           {workspace, execution.sandbox_id, execution.sandbox, execution.type,
                            execution.success ? 1 : 0, unix_ms(), audience});
  co_await batch_.add(std::move(insert));
  co_return execution.id;
}

Task<> History::sweep() {
  while (true) {
    co_await prune(store_, "executions", "1",
                   "created_unix_ms < ? OR number <= (SELECT max(number) FROM executions) - ?",
                   {unix_ms() - retention_.count(), max_records});
    co_await sleep_for(std::clamp<Milliseconds>(retention_, 1s, 1min));
  }
}

Task<Result<HistoryPage>> History::list(Caller caller, HistoryFilter filter) {
  const auto before = filter.cursor.empty() ? INT64_MAX : parse_integer(filter.cursor);
  if (!before)
    co_return Error{Code::invalid_argument, quote(filter.cursor) + " is not a cursor",
                    "Pass next_cursor as it was given."};
  co_await batch_.settle();
  Store::Statement where = conditions_of(caller, filter);
  const auto count = co_await store_.search(
      {"SELECT count(*) FROM (SELECT 1" + where.sql + " LIMIT 10000)", where.parameters});
  where.parameters.insert(where.parameters.end(), {*before, filter.limit + 1});
  auto rows = co_await store_.search(
      {"SELECT number, brief" + where.sql + " AND number < ? ORDER BY number DESC LIMIT ?",
       where.parameters});
  if (!count || !rows) co_return (count ? rows : count).error();

  HistoryPage page{.total = parse_integer(count->at(0).at(0)).value_or(0)};
  if (std::ssize(*rows) > filter.limit) {
    rows->pop_back();
    page.next_cursor = rows->back()[0];
  }
  for (const auto& row : *rows) {
    auto execution = decode_text<Execution>(row[1]);
    if (!execution) co_return execution.error();
    page.executions.push_back(std::move(*execution));
  }
  co_return page;
}

Task<Result<Execution>> History::find(Caller caller, std::string id) {
  co_await batch_.flush();
  const auto rows = co_await store_.query(
      {"SELECT record FROM executions WHERE id = ? AND workspace = ? AND (? OR audience IN ('', "
       "?))",
       {id, caller.workspace, caller.scope == Scope::admin ? 1 : 0, caller.person}});
  if (!rows) co_return rows.error();
  if (rows->empty())
    co_return Error{Code::not_found, "there is no execution " + quote(id),
                    "List the history. Old entries are removed."};
  co_return decode_text<Execution>(rows->at(0).at(0));
}

Task<Result<Execution>> History::annotate(Caller caller, std::string id, Annotation annotation) {
  const auto permit = co_await annotating_.acquire();
  auto execution = co_await find(std::move(caller), std::move(id));
  if (!execution) co_return execution;
  execution->description = annotation.description.value_or(execution->description);
  execution->tags = normal_tags(annotation.tags.value_or(execution->tags));
  execution->notes = annotation.notes.value_or(execution->notes);
  const Store::Statement update{
      "UPDATE executions SET tags = ?, has_description = ?, has_notes = ?, brief = ?, record = ? "
      "WHERE id = ?",
      columns_of(*execution)};
  const auto saved = co_await store_.change({update});
  co_return saved ? execution : saved.error();
}

}  // namespace paddock
