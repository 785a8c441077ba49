#include "features/usage/usage_handlers.h"

#include "api/usage.h"
#include "features/usage/stored_items.h"

namespace paddock {
namespace {

bool is_day(std::string_view text) {
  std::tm parts{};
  return text.size() == 10 && ::strptime(std::string(text).c_str(), "%Y-%m-%d", &parts) != nullptr;
}

std::vector<api::StoredTotal> totals_of(const std::vector<StoredItem>& items) {
  std::vector<api::StoredTotal> totals;
  for (const char* kind : stored_kind::all) {
    api::StoredTotal& total = totals.emplace_back(api::StoredTotal{kind});
    for (const StoredItem& item : items) {
      if (item.kind != kind) continue;
      ++total.count;
      total.bytes += item.bytes;
    }
  }
  return totals;
}

class UsageHandlers {
 public:
  UsageHandlers(Sandboxes& sandboxes, Meter& meter) : sandboxes_(sandboxes), meter_(meter) {}

  Task<Result<api::GetUsage::Reply>> run(Call& call, api::GetUsage args) const {
    for (const auto& day : {args.since, args.until}) {
      if (!day.empty() && !is_day(day))
        co_return Error{Code::invalid_argument, quote(day) + " is not a day",
                        "Write it like 2027-01-31."};
    }
    auto rows = co_await meter_.usage(call.caller, args);
    if (!rows) co_return rows.error();
    auto items = co_await stored_items(sandboxes_, call.caller);
    auto totals = totals_of(items);
    items.resize(std::min<std::size_t>(items.size(), 100));
    co_return api::GetUsage::Reply{std::move(*rows), std::move(totals), std::move(items)};
  }

 private:
  Sandboxes& sandboxes_;
  Meter& meter_;
};

}  // namespace

void register_usage_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Meter& meter) {
  dispatcher.add(api::UsageOperations{}, UsageHandlers(sandboxes, meter));
}

}  // namespace paddock
