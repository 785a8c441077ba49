#include "store/pruning.h"

#include <fmt/core.h>

#include "base/loop.h"

namespace paddock {

Task<> prune(Store& store, std::string table, std::string rows, std::string stale,
             std::vector<Store::Value> parameters) {
  const Store::Statement step{
      fmt::format(
          "DELETE FROM {0} WHERE number IN (SELECT number FROM {0} WHERE {1} ORDER BY number "
          "LIMIT 500) AND ({2}) RETURNING 1",
          table, rows, stale),
      std::move(parameters)};
  while (!(co_await store.query(step)).value_or(std::vector<Store::Row>()).empty())
    co_await sleep_for(10ms);
}

}  // namespace paddock
