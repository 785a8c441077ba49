#pragma once

#include <array>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "base/workers.h"

struct sqlite3;

namespace paddock {

// The gateway's SQLite database. Statements run in the order they were given, off the event loop.
// Room for its files to grow is allocated ahead, so sandboxes can be deleted on a full disk.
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

  // For entries that come without end. They leave half of that room to other changes.
  Task<Result<>> append(std::vector<Statement> statements);
  // Then it is time to keep only what matters.
  [[nodiscard]] bool disk_is_nearly_full() const;

  // A query that may take long, beside the others. It sees the changes that have returned.
  Task<Result<std::vector<Row>>> search(Statement statement);
  // Writes the database as it is at one instant to a new file, and changes that copy.
  Task<Result<>> copy_to(std::string path, std::vector<Statement> statements);

 private:
  using Database = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

  static Result<Database> connect(const std::string& path, int flags, const char* vfs = nullptr);
  static Result<std::unique_ptr<Store>> open_with(const std::string& path, const char* vfs);
  Store(std::string path, Database database, Database reader);
  // Gives how much is allocated ahead.
  std::int64_t allocate_ahead();

  std::string path_;
  // The database and its log. Closing a descriptor would drop SQLite's locks, so they go last.
  std::array<Fd, 2> files_;
  Database database_;
  Database reader_;
  Workers worker_{1};
  Workers searcher_{1};
};

}  // namespace paddock
