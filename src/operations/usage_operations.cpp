// What was used, and what was done.

#include "operations/catalog.h"
#include "operations/services.h"
#include "operations/stored_items.h"

namespace paddock {
namespace {

bool is_day(std::string_view text) {
  std::tm parts{};
  return text.size() == 10 && ::strptime(std::string(text).c_str(), "%Y-%m-%d", &parts) != nullptr;
}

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

std::vector<StoredTotal> totals_of(const std::vector<StoredItem>& items) {
  std::vector<StoredTotal> totals{{stored_kind::files},
                                  {stored_kind::memory},
                                  {stored_kind::checkpoint},
                                  {stored_kind::image},
                                  {stored_kind::artifact}};
  for (const StoredItem& item : items) {
    StoredTotal& total = *std::ranges::find(totals, item.kind, &StoredTotal::kind);
    ++total.count;
    total.bytes += item.bytes;
  }
  return totals;
}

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
                      "checkpoint, image and artifact.");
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

  static Task<Result<Reply>> run(Call& call, GetUsage args) {
    for (const auto& day : {args.since, args.until}) {
      if (!day.empty() && !is_day(day))
        co_return Error{Code::invalid_argument, quote(day) + " is not a day",
                        "Write it like 2027-01-31."};
    }
    auto rows = co_await call.services.meter.usage(call.caller, args);
    if (!rows) co_return rows.error();
    auto items = co_await stored_items(call);
    auto totals = totals_of(items);
    items.resize(std::min<std::size_t>(items.size(), 100));
    co_return Reply{std::move(*rows), std::move(totals), std::move(items)};
  }
};

struct ListAudit {
  static constexpr OperationInfo info{.name = "audit_list",
                                      .summary =
                                          "List who did what, the newest first: your own entries, "
                                          "or for an administrator the workspace's.",
                                      .route = "GET /v1/audit",
                                      .scope = Scope::read_only};
  std::string person;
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
    fields.optional("person", &ListAudit::person, "Only theirs.").max_bytes(254);
    fields.optional("limit", &ListAudit::limit, "The most to return. Default 50.").range(1, 1000);
    fields.optional("cursor", &ListAudit::cursor, "The next_cursor of the page before.");
  }

  static Task<Result<Reply>> run(Call& call, ListAudit args) {
    auto page =
        co_await call.services.audit.list(call.caller, args.person, args.limit, args.cursor);
    if (!page) co_return page.error();
    co_return Reply{std::move(*page)};
  }
};

}  // namespace

std::vector<Operation> usage_operations() { return {declare<GetUsage>(), declare<ListAudit>()}; }

}  // namespace paddock
