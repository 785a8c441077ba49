#include "toml/settings_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/units.h"

namespace paddock {
namespace {

Error expected(std::string_view what, std::string remedy) {
  return {Code::invalid_argument, fmt::format("expected {}", what), std::move(remedy)};
}

Error out_of_range(const std::string& low, const std::string& high) {
  return {Code::invalid_argument, "the value is out of range",
          fmt::format("Use one from {} to {}.", low, high)};
}

}  // namespace

const toml::node* SettingsTable::find(std::string_view key) {
  known_.push_back(key);
  return mistake_ ? nullptr : table_.get(key);
}

void SettingsTable::check(const toml::node& node, std::string_view key, const Result<>& outcome) {
  if (outcome || mistake_) return;
  mistake_ = outcome.error().during(
      fmt::format("{}: {}{}", node.source().begin.line, path_, one_line(key, 100)));
}

void SettingsTable::check(const Result<>& outcome) {
  if (outcome || mistake_) return;
  mistake_ = outcome.error().during(
      fmt::format("{}: {}", table_.source().begin.line, path_.substr(0, path_.size() - 1)));
}

void SettingsTable::read_text(const toml::node& node, std::string_view key,
                              const TextReader& read) {
  const auto* value = node.as_string();
  check(node, key,
        value != nullptr ? read(value->get()) : expected("a string", "Put it in quotes."));
}

void SettingsTable::text(std::string_view key, const TextReader& read) {
  if (const auto* node = find(key)) read_text(*node, key, read);
}

void SettingsTable::text(std::string_view key, std::string& out) {
  text(key, [&](const std::string& value) -> Result<> {
    out = trim(value);
    return out.empty() ? expected("a value", "Give one, or leave the line out.") : Result<>();
  });
}

void SettingsTable::flag(std::string_view key, bool& out) {
  std::optional<bool> given;
  flag(key, given);
  out = given.value_or(out);
}

void SettingsTable::flag(std::string_view key, std::optional<bool>& out) {
  const auto* node = find(key);
  if (node == nullptr) return;
  if (!node->is_boolean())
    return check(*node, key, expected("true or false", "Write it without quotes."));
  out = node->value_or(false);
}

void SettingsTable::choice(std::string_view key, const Names& choices, std::string& out) {
  text(key, [&](const std::string& value) -> Result<> {
    out = lowercase(trim(value));
    if (std::ranges::count(choices, out) > 0) return {};
    return Error{Code::invalid_argument, quote(value) + " is not a choice", suggest(out, choices)};
  });
}

void SettingsTable::each_text(std::string_view key, const TextReader& read) {
  const auto* node = find(key);
  if (node == nullptr) return;
  if (!node->is_array()) return read_text(*node, key, read);
  for (const auto& item : *node->as_array()) read_text(item, key, read);
}

void SettingsTable::each_entry(std::string_view key, const TextReader& read_string,
                               const TableReader& read_table) {
  const auto read = [&](const toml::node& entry) {
    if (!entry.is_table()) return read_text(entry, key, read_string);
    SettingsTable inner(*entry.as_table(), path_ + std::string(key) + ".", mistake_);
    read_table(inner);
  };
  const auto* node = find(key);
  if (node == nullptr) return;
  if (!node->is_array()) return read(*node);
  for (const auto& item : *node->as_array()) read(item);
}

void SettingsTable::number(std::string_view key, std::int64_t scale, std::int64_t low,
                           std::int64_t high, std::int64_t& out) {
  const auto* node = find(key);
  if (node == nullptr) return;
  if (!node->is_number())
    return check(*node, key, expected("a number", "Write it without quotes."));

  const auto in_units = [&](std::int64_t n) {
    return static_cast<double>(n) / static_cast<double>(scale);
  };
  const double value = node->value_or(-1.0);
  if (std::isnan(value) || value < in_units(low) || value > in_units(high)) {
    return check(*node, key,
                 out_of_range(fmt::format("{}", in_units(low)), fmt::format("{}", in_units(high))));
  }
  out = std::llround(value * static_cast<double>(scale));
  if (std::abs(in_units(out) - value) > 1e-9) {
    check(*node, key, expected(fmt::format("a multiple of {}", in_units(1)), "Round it."));
  }
}

void SettingsTable::size(std::string_view key, std::int64_t low, std::int64_t high,
                         std::int64_t& out) {
  const auto* node = find(key);
  if (node == nullptr) return;
  const auto bytes = node->is_string() ? parse_size(node->as_string()->get())
                                       : expected("a size", R"(Write it with a unit, like "4GB".)");
  if (!bytes) return check(*node, key, bytes.error());
  if (*bytes < low || *bytes > high)
    check(*node, key, out_of_range(format_size(low), format_size(high)));
  out = *bytes;
}

void SettingsTable::variables(std::string_view key,
                              const std::function<Result<>(const StringMap&)>& read) {
  StringMap values;
  table(key, [&](SettingsTable& inner) {
    for (const auto& [name, node] : inner.table_) {
      // People write PORT = 8080 and DEBUG = true, and mean their text.
      std::string& value = values[std::string(name.str())];
      if (const auto* whole = node.as_integer()) value = std::to_string(whole->get());
      if (const auto* flag = node.as_boolean()) value = flag->get() ? "true" : "false";
      inner.known_.push_back(name.str());
      if (!value.empty()) continue;
      inner.read_text(node, name.str(), [&](const std::string& text) {
        value = text;
        return Result<>();
      });
    }
    check(inner.table_, key, read(values));
  });
}

void SettingsTable::table(std::string_view key, const TableReader& read) {
  const auto* node = find(key);
  if (node == nullptr) return;
  const std::string path = fmt::format("{}{}", path_, one_line(key, 100));
  if (!node->is_table())
    return check(*node, key, expected("a table", "Begin it with [" + path + "]."));
  SettingsTable inner(*node->as_table(), path + ".", mistake_);
  read(inner);
  inner.finish();
}

void SettingsTable::each_table(
    std::string_view key, const std::function<Result<>(const std::string&, SettingsTable&)>& read) {
  table(key, [&](SettingsTable& outer) {
    for (const auto& entry : outer.table_) {
      const auto name = entry.first.str();
      outer.table(name, [&](SettingsTable& inner) {
        outer.check(entry.second, name, read(std::string(name), inner));
      });
    }
  });
}

void SettingsTable::finish() {
  for (const auto& [key, node] : table_) {
    if (std::ranges::count(known_, key.str()) == 0) {
      check(node, key.str(),
            Error{Code::invalid_argument, "unknown key", suggest(key.str(), known_)});
    }
  }
}

Result<std::string> read_typed_file(const std::string& file) {
  auto text = read_file(file, mib + 1);
  if (!text) return text;
  if (text->size() > mib)
    return Error{Code::too_large, file + " is over 1 MiB", "Check that it is the right file."};
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff")) {
    return Error{Code::invalid_argument, file + " is UTF-16", "Save it as UTF-8."};
  }
  return text;
}

Result<> read_toml(std::string_view text, const std::string& file,
                   const SettingsTable::TableReader& read) {
  std::optional<Error> mistake;
  try {
    const toml::table document = toml::parse(text);
    SettingsTable root(document, "", mistake);
    read(root);
    root.finish();
  } catch (const toml::parse_error& error) {
    mistake =
        Error{Code::invalid_argument,
              fmt::format("{}: {}", error.source().begin.line, one_line(error.description(), 300)),
              "The file must be TOML, in UTF-8."};
  }
  if (mistake) return Error{mistake->code, file + ":" + mistake->cause, mistake->remedy};
  return {};
}

}  // namespace paddock
