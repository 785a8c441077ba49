#pragma once

#include "store/store.h"

namespace paddock {

// Deletes rows from a table that grows in the order of its column `number`, in small steps, since
// others wait for the same database. It takes those among `rows` for which `stale` holds, and stops
// at a step that finds none. Both are conditions in SQL.
Task<> prune(Store& store, std::string table, std::string rows, std::string stale,
             std::vector<Store::Value> parameters);

}  // namespace paddock
