#pragma once

#include <fmt/core.h>

#include "features/skills/skills.h"

// The one table that holds skill records of every kind.
namespace paddock::skill_table {

template <class Record>
Store::Statement saving(const Caller& caller, const Record& record) {
  std::string key;
  if constexpr (requires { record.skill_key; }) key = record.skill_key;
  return {
      "INSERT INTO skills (workspace, kind, id, skill_key, record) VALUES (?, ?, ?, ?, ?) ON "
      "CONFLICT DO UPDATE SET record = excluded.record",
      {caller.workspace, Record::kind_name, record.id, key, to_text(encode(record))}};
}

inline constexpr auto not_deleted = " AND record ->> 'deleted_at' IS NULL";

template <class Record>
Store::Statement where(const Caller& caller, Store::Statement more) {
  more.sql.insert(0, " FROM skills WHERE workspace = ? AND kind = ?");
  more.parameters.insert(more.parameters.begin(), {caller.workspace, Record::kind_name});
  return more;
}

template <class Record>
Task<Result<std::vector<Record>>> select(Store& store, Caller caller, Store::Statement conditions) {
  conditions = where<Record>(caller, std::move(conditions));
  const auto rows = co_await store.query({"SELECT record" + conditions.sql, conditions.parameters});
  if (!rows) co_return rows.error();
  std::vector<Record> records;
  for (const auto& row : *rows) {
    auto record = decode_text<Record>(row[0]);
    if (!record) co_return record.error();
    records.push_back(std::move(*record));
  }
  co_return records;
}

enum class Deleted : std::uint8_t { hidden, included };

template <class Record>
Task<Result<Record>> find(Store& store, Caller caller, std::string id,
                          Deleted deleted = Deleted::hidden) {
  auto found = co_await select<Record>(
      store, std::move(caller),
      {std::string(" AND id = ?") + (deleted == Deleted::included ? "" : not_deleted), {id}});
  if (!found) co_return found.error();
  if (found->empty())
    co_return Error{Code::not_found, fmt::format("there is no {} {}", Record::kind_name, quote(id)),
                    "Check the id against the list."};
  co_return std::move(found->front());
}

template <class Record>
Task<Result<SkillPage<Record>>> page(Store& store, Caller caller, SkillFilter filter) {
  Store::Statement conditions{not_deleted};
  for (const auto& [column, value] :
       {std::pair("skill_key", filter.skill_key), std::pair("record ->> 'status'", filter.status),
        std::pair("record ->> 'stage'", filter.stage)}) {
    if (value.empty()) continue;
    conditions.sql += fmt::format(" AND {} = ?", column);
    conditions.parameters.emplace_back(value);
  }
  if (filter.active_only) conditions.sql += " AND record ->> 'active'";
  const auto all = where<Record>(caller, conditions);
  const auto count = co_await store.query({"SELECT count(*)" + all.sql, all.parameters});
  if (!count) co_return count.error();
  conditions.sql +=
      fmt::format(" ORDER BY number DESC LIMIT {} OFFSET {}", filter.limit, filter.offset);
  auto items = co_await select<Record>(store, caller, conditions);
  if (!items) co_return items.error();
  co_return SkillPage<Record>{std::move(*items), parse_integer(count->at(0).at(0)).value_or(0)};
}

}  // namespace paddock::skill_table
