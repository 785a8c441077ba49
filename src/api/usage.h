#pragma once

#include "api/operation.h"
#include "api/stored_item.h"

namespace paddock {

struct UsageRow {
  std::string key;
  std::string repo;
  double cpu_seconds = 0;
  double cost = 0;

  static void describe(Fields<UsageRow>& fields) {
    fields.required("key", &UsageRow::key);
    fields.optional("repo", &UsageRow::repo);
    fields.required("cpu_seconds", &UsageRow::cpu_seconds);
    fields.required("cost", &UsageRow::cost);
  }
};

struct UsageQuery {
  std::string by = "sandbox";
  std::string since;  // Days in UTC, both included.
  std::string until;
};

}  // namespace paddock

namespace paddock::api {

struct StoredTotal {
  std::string kind;
  std::int64_t count = 0;
  std::int64_t bytes = 0;

  static void describe(Fields<StoredTotal>& fields) {
    fields.required("kind", &StoredTotal::kind);
    fields.required("count", &StoredTotal::count);
    fields.required("bytes", &StoredTotal::bytes);
  }
};

struct GetUsage : UsageQuery {
  static constexpr OperationInfo info{
      .name = "usage_get",
      .summary =
          "Sum up CPU-seconds and their cost, and what takes up disk: your own, or for an "
          "administrator the workspace's.",
      .route = "GET /v1/usage",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<UsageRow> rows;
    std::vector<StoredTotal> storage;
    std::vector<StoredItem> largest;

    static void describe(Fields<Reply>& fields) {
      fields.required("rows", &Reply::rows,
                      "The largest 1,000, each with key, cpu_seconds and cost, and for a branch or "
                      "a pr its repo.");
      fields.required("storage", &Reply::storage,
                      "What is stored now, as count and bytes for each kind: files, saved memory, "
                      "checkpoint, image, artifact, volume and build cache.");
      fields.required("largest", &Reply::largest,
                      "The largest 100 of those, each with kind, name, person and bytes.");
    }
  };

  static void describe(Fields<GetUsage>& fields) {
    fields.optional("by", &GetUsage::by, "Default sandbox.")
        .one_of({"repo", "branch", "pr", "sandbox", "person"});
    fields.optional("since", &GetUsage::since, "The first day, as 2027-01-31, in UTC.");
    fields.optional("until", &GetUsage::until, "The last day.");
  }
};

using UsageOperations = OperationList<GetUsage>;

}  // namespace paddock::api
