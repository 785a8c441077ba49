#pragma once

#include <map>

#include "base/fields.h"
#include "store/store.h"

namespace paddock {

// Small records by workspace and name, in the database and in memory. Memory changes once the
// database has. What `find` gives lasts until the next suspension.
template <class Record>
class Collection {
 public:
  using Key = std::pair<std::string, std::string>;

  Collection(Store& store, std::string kind) : store_(store), kind_(std::move(kind)) {}

  Task<Result<>> load() {
    const Store::Statement select{"SELECT workspace, name, record FROM records WHERE kind = ?",
                                  {kind_}};
    const auto rows = co_await store_.query(select);
    if (!rows) co_return rows.error();
    for (const auto& row : *rows) {
      auto record = decode_text<Record>(row[2]);
      if (!record) co_return record.error().during("reading the " + kind_ + " " + row[1]);
      all_[{row[0], row[1]}] = std::move(*record);
    }
    co_return Result<>();
  }

  [[nodiscard]] const std::map<Key, Record>& all() const { return all_; }

  [[nodiscard]] const Record* find(const std::string& workspace, const std::string& name) const {
    const auto found = all_.find({workspace, name});
    return found == all_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] Result<Record> get(const std::string& workspace, const std::string& name) const {
    if (const Record* record = find(workspace, name)) return *record;
    Names names;
    for (const auto& entry : all_) {
      if (entry.first.first == workspace) names.emplace_back(entry.first.second);
    }
    return Error{Code::not_found, "there is no " + kind_ + " " + quote(name),
                 names.empty() ? "Add it first." : suggest(name, names)};
  }

  [[nodiscard]] std::vector<Record> list(const std::string& workspace) const {
    std::vector<Record> records;
    for (auto at = all_.lower_bound({workspace, ""});
         at != all_.end() && at->first.first == workspace; ++at)
      records.push_back(at->second);
    return records;
  }

  [[nodiscard]] Store::Statement saving(const std::string& workspace, const std::string& name,
                                        const Record& record) const {
    return {"REPLACE INTO records (kind, workspace, name, record) VALUES (?, ?, ?, ?)",
            {kind_, workspace, name, to_text(encode(record))}};
  }

  Task<Result<Record>> put(std::string workspace, std::string name, Record record,
                           std::size_t most = 10'000) {
    if (find(workspace, name) == nullptr && list(workspace).size() >= most) {
      co_return Error{
          Code::exhausted,
          "there is room for no more than " + std::to_string(most) + " of the kind " + kind_,
          "Remove some."};
    }
    const Store::Statement replace = saving(workspace, name, record);
    CO_RETURN_IF_ERROR(co_await store_.change({replace}));
    co_return all_[{workspace, name}] = std::move(record);
  }

  Task<Result<Record>> remove(std::string workspace, std::string name) {
    const auto record = get(workspace, name);
    if (!record) co_return record;
    const Store::Statement remove{
        "DELETE FROM records WHERE kind = ? AND workspace = ? AND name = ?",
        {kind_, workspace, name}};
    CO_RETURN_IF_ERROR(co_await store_.change({remove}));
    all_.erase({workspace, name});
    co_return record;
  }

 private:
  Store& store_;
  std::string kind_;
  std::map<Key, Record> all_;
};

}  // namespace paddock
