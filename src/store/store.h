#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "base/workers.h"

struct sqlite3;

namespace paddock {

// The gateway's SQLite database. Statements run in the order they were given, off the event loop.
class Store {
 public:
  using Value = std::variant<std::int64_t, std::string>;
  using Row = std::vector<std::string>;

  struct Statement {
    std::string sql;
    std::vector<Value> parameters;
  };

  // Brings an older database up to date. A newer one is refused, untouched.
  static Result<std::unique_ptr<Store>> open(const std::string& path);

  Task<Result<std::vector<Row>>> query(Statement statement);
  // All of them or none. A change survives a power cut once this returns.
  Task<Result<>> change(std::vector<Statement> statements);

 private:
  using Database = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  explicit Store(Database database) : database_(std::move(database)) {}

  Database database_;
  Workers worker_{1};
};

}  // namespace paddock
