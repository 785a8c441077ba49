#pragma once

#include <toml++/toml.h>

#include <functional>

#include "base/enums.h"
#include "base/fields.h"

namespace paddock {

// Reads one table of a settings file. Each call names a key that may stand in it; `finish` refuses
// any other. The first mistake is kept, with its line, and later calls do nothing.
class SettingsTable {
 public:
  using TextReader = std::function<Result<>(const std::string&)>;
  using TableReader = std::function<void(SettingsTable&)>;

  SettingsTable(const toml::table& table, std::string path, std::optional<Error>& mistake)
      : table_(table), path_(std::move(path)), mistake_(mistake) {}

  void text(std::string_view key, const TextReader& read);
  void text(std::string_view key, std::string& out);
  void flag(std::string_view key, bool& out);
  void flag(std::string_view key, std::optional<bool>& out);
  // In any letter case.
  void choice(std::string_view key, const Names& choices, std::string& out);
  template <NamedEnum Enum>
  void choice(std::string_view key, const std::vector<Enum>& choices, Enum& out) {
    Names names;
    for (const Enum value : choices) names.push_back(name_of(value));
    std::string name(name_of(out));
    choice(key, names, name);
    out = parse_enum<Enum>(key, name).value_or(out);
  }
  // A list of strings and tables, or one of either.
  void each_entry(std::string_view key, const TextReader& read_string,
                  const TableReader& read_table);
  // A list of strings, or one string.
  void each_text(std::string_view key, const TextReader& read);
  // Stores the number times `scale`, which must come out whole.
  void number(std::string_view key, std::int64_t scale, std::int64_t low, std::int64_t high,
              std::int64_t& out);
  void size(std::string_view key, std::int64_t low, std::int64_t high, std::int64_t& out);
  void variables(std::string_view key, const std::function<Result<>(const StringMap&)>& read);
  void table(std::string_view key, const TableReader& read);
  // A table of tables whose names the user chooses.
  void each_table(std::string_view key,
                  const std::function<Result<>(const std::string&, SettingsTable&)>& read);

  [[nodiscard]] bool has(std::string_view key) const { return table_.contains(key); }
  // Notes a mistake in the table as a whole.
  void check(const Result<>& outcome);

  void finish();

 private:
  const toml::node* find(std::string_view key);
  void check(const toml::node& node, std::string_view key, const Result<>& outcome);
  void read_text(const toml::node& node, std::string_view key, const TextReader& read);

  const toml::table& table_;
  std::string path_;
  std::optional<Error>& mistake_;
  Names known_;
};

// A file that a person wrote, of up to 1 MiB.
Result<std::string> read_typed_file(const std::string& file);

// `file` is only for messages, which name it with the line.
Result<> read_toml(std::string_view text, const std::string& file,
                   const SettingsTable::TableReader& read);

}  // namespace paddock
