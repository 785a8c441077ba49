#include "store/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "base/undo.h"
#include "base/units.h"
#include "store/migrations.h"

namespace paddock {
namespace {

constexpr std::int64_t bytes_ahead = 8 * mib;
constexpr auto full_remedy = "Make room on the disk of the state folder.";

Error failure(sqlite3* database) {
  const bool full = ::sqlite3_errcode(database) == SQLITE_FULL ||
                    ::sqlite3_extended_errcode(database) == SQLITE_IOERR_SHMSIZE;
  return {full ? Code::exhausted : Code::internal,
          fmt::format("the database failed: {}", ::sqlite3_errmsg(database)),
          full ? full_remedy : "Check the disk of the state folder."};
}

Result<> run_script(sqlite3* database, const std::string& sql) {
  if (::sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK) return {};
  return failure(database);
}

Result<std::vector<Store::Row>> run(sqlite3* database, const Store::Statement& statement) {
  sqlite3_stmt* prepared = nullptr;
  const Undo release([&] { ::sqlite3_finalize(prepared); });
  int status = ::sqlite3_prepare_v2(database, statement.sql.c_str(), -1, &prepared, nullptr);
  for (int index = 1; const auto& value : statement.parameters) {
    if (status != SQLITE_OK) break;
    const auto* text = std::get_if<std::string>(&value);
    status = text != nullptr
                 ? ::sqlite3_bind_text64(prepared, index++, text->data(), text->size(),
                                         SQLITE_STATIC, SQLITE_UTF8)
                 : ::sqlite3_bind_int64(prepared, index++, std::get<std::int64_t>(value));
  }
  if (status != SQLITE_OK) return failure(database);

  std::vector<Store::Row> rows;
  for (status = ::sqlite3_step(prepared); status == SQLITE_ROW; status = ::sqlite3_step(prepared)) {
    auto& row = rows.emplace_back();
    for (int column = 0; column < ::sqlite3_column_count(prepared); ++column) {
      const auto* text = reinterpret_cast<const char*>(::sqlite3_column_text(prepared, column));
      row.emplace_back(text != nullptr ? text : "");
    }
  }
  if (status != SQLITE_DONE) return failure(database);
  return rows;
}

Result<> run_together(sqlite3* database, const std::vector<Store::Statement>& statements) {
  RETURN_IF_ERROR(run_script(database, "BEGIN"));
  const Undo roll_back([&] {
    if (::sqlite3_get_autocommit(database) == 0) std::ignore = run_script(database, "ROLLBACK");
  });
  for (const auto& statement : statements) {
    RETURN_IF_ERROR(run(database, statement));
  }
  return run_script(database, "COMMIT");
}

Result<> migrate(sqlite3* database) {
  const auto rows = run(database, {.sql = "PRAGMA user_version"});
  if (!rows) return rows.error();
  const auto version = static_cast<std::size_t>(parse_integer(rows->at(0).at(0)).value_or(0));
  if (version > migrations.size()) {
    return Error{Code::conflict,
                 fmt::format("the database has format {}, and this release reads up to {}", version,
                             migrations.size()),
                 "Run the newer Paddock that wrote it."};
  }

  // An instance is destroyed once no record needs it, so even a power cut must not lose one.
  auto done = run_script(database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  for (std::size_t step = version; done && step < migrations.size(); ++step) {
    done = run_script(database, fmt::format("BEGIN; {}; PRAGMA user_version = {}; COMMIT",
                                            migrations.at(step), step + 1));
  }
  return done;
}

}  // namespace

Result<Store::Database> Store::connect(const std::string& path, int flags, const char* vfs) {
  sqlite3* opened = nullptr;
  const int status = ::sqlite3_open_v2(path.c_str(), &opened, flags, vfs);
  Database database(opened, &::sqlite3_close);
  if (status != SQLITE_OK) return failure(opened);
  ::sqlite3_busy_timeout(opened, 5000);
  // Closing must not remove the log, with the room that is allocated for it.
  ::sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return database;
}

// SQLite writes the index of its log anew at each start. Without room for that it keeps the index
// in memory, which shuts other processes out of the database.
Result<std::unique_ptr<Store>> Store::open(const std::string& path) {
  auto store = open_with(path, nullptr);
  if (store || store.error().code != Code::exhausted) return store;
  return open_with(path, "unix-excl");
}

Result<std::unique_ptr<Store>> Store::open_with(const std::string& path, const char* vfs) {
  auto database = connect(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, vfs);
  if (!database) return database.error();
  RETURN_IF_ERROR(migrate(database->get()));
  // This makes the log, if nothing else has.
  RETURN_IF_ERROR(run_script(database->get(), "PRAGMA user_version"));
  auto reader = connect(path, SQLITE_OPEN_READONLY, vfs);
  if (!reader) return reader.error();
  return std::unique_ptr<Store>(new Store(path, std::move(*database), std::move(*reader)));
}

Store::Store(std::string path, Database database, Database reader)
    : path_(std::move(path)),
      files_{open_file(path_, O_WRONLY).value_or(Fd()),
             open_file(path_ + "-wal", O_WRONLY).value_or(Fd())},
      database_(std::move(database)),
      reader_(std::move(reader)) {
  allocate_ahead();
}

std::int64_t Store::allocate_ahead() {
  std::int64_t least = bytes_ahead;
  for (const Fd& file : files_) {
    struct stat info{};
    if (::fstat(file.get(), &info) != 0) continue;
    const std::int64_t ahead = (512 * info.st_blocks) - info.st_size;
    if (ahead < bytes_ahead - mib &&
        ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, info.st_size, bytes_ahead) != 0 &&
        errno != EOPNOTSUPP)
      least = std::min(least, ahead);
  }
  return least;
}

bool Store::disk_is_nearly_full() const { return free_bytes(path_) < 16 * bytes_ahead; }

Task<Result<>> Store::append(std::vector<Statement> statements) {
  co_return co_await worker_.run([&]() -> Result<> {
    if (allocate_ahead() < bytes_ahead / 2)
      return Error{Code::exhausted, "the disk is full", full_remedy};
    return run_together(database_.get(), statements);
  });
}

Task<Result<std::vector<Store::Row>>> Store::search(Statement statement) {
  co_return co_await searcher_.run([&] { return run(reader_.get(), statement); });
}

Task<Result<>> Store::copy_to(std::string path, std::vector<Statement> statements) {
  co_return co_await searcher_.run([&]() -> Result<> {
    RETURN_IF_ERROR(run(reader_.get(), {"VACUUM INTO ?", {path}}));
    const auto copy = connect(path, SQLITE_OPEN_READWRITE);
    return copy ? run_together(copy->get(), statements) : copy.error();
  });
}

Task<Result<std::vector<Store::Row>>> Store::query(Statement statement) {
  co_return co_await worker_.run([&] { return run(database_.get(), statement); });
}

Task<Result<>> Store::change(std::vector<Statement> statements) {
  co_return co_await worker_.run([&] {
    allocate_ahead();
    return run_together(database_.get(), statements);
  });
}

}  // namespace paddock
