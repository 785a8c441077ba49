#pragma once

#include "store/store.h"

namespace paddock {

// Writes that nobody waits for, gathered for a tenth of a second. A crash loses those.
class Batch {
 public:
  explicit Batch(Store& store) : store_(store) {}

  // Waits only if the database is far behind.
  Task<> add(Store::Statement statement);
  // The store keeps the order, so a query that follows sees even a batch that is on its way.
  Task<> flush();
  // Returns when all that was added is in the database.
  Task<> settle();

 private:
  Task<> flush_soon();

  Store& store_;
  std::vector<Store::Statement> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t writing_bytes_ = 0;
};

}  // namespace paddock
