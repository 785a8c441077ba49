#include "base/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>

#include "base/ids.h"
#include "base/units.h"
#include "base/utf8.h"

namespace paddock {
namespace {

std::string_view kind_name(json::kind kind) {
  switch (kind) {
    case json::kind::null:
      return "null";
    case json::kind::bool_:
      return "true or false";
    case json::kind::int64:
      return "a whole number";
    case json::kind::uint64:
      return "a number that large";
    case json::kind::double_:
      return "a fraction or a number that large";
    case json::kind::string:
      return "a string";
    case json::kind::array:
      return "an array";
    case json::kind::object:
      return "an object";
  }
  return "a value";
}

std::size_t text_bytes(const json::value& value) {
  std::size_t total = string_of(value).size();
  if (const auto* array = value.if_array()) {
    for (const auto& item : *array) total += 1 + text_bytes(item);
  }
  if (const auto* object = value.if_object()) {
    for (const auto& entry : *object) total += entry.key().size() + text_bytes(entry.value());
  }
  return total;
}

Error missing(const Field& field) {
  return {Code::invalid_argument, "missing parameter " + quote(field.name),
          std::string(field.help)};
}

Result<> check_limits(const Field& field, const json::value& value) {
  if (field.size_limit && std::cmp_greater(text_bytes(value), *field.size_limit)) {
    return Error{Code::too_large,
                 fmt::format("{} bytes is over the limit of {}", text_bytes(value),
                             format_size(*field.size_limit)),
                 "Send less at a time."};
  }
  if (field.bounds) {
    const auto [low, high] = *field.bounds;
    const auto number = decode<std::int64_t>(value);
    if (number && (*number < low || *number > high)) {
      return Error{Code::invalid_argument, fmt::format("{} is out of range", *number),
                   fmt::format("Use a number from {} to {}.", low, high)};
    }
  }
  if (!field.choices.empty() && value.is_string() &&
      std::ranges::count(field.choices, string_of(value)) == 0) {
    return Error{Code::invalid_argument, quote(string_of(value)) + " is not a choice",
                 suggest(string_of(value), field.choices)};
  }
  if (!field.id_prefix.empty() && !is_id(string_of(value), field.id_prefix)) {
    return Error{Code::invalid_argument, quote(string_of(value)) + " is not an id",
                 fmt::format("It should begin with {}_.", field.id_prefix)};
  }
  return {};
}

}  // namespace

Field& Field::range(std::int64_t low, std::int64_t high) {
  bounds = {low, high};
  return *this;
}

Field& Field::max_bytes(std::int64_t limit) {
  size_limit = limit;
  return *this;
}

Field& Field::one_of(Names names) {
  choices = std::move(names);
  return *this;
}

Field& Field::id(std::string_view prefix) {
  id_prefix = prefix;
  return *this;
}

Field& Field::audited(AuditRole role) {
  audit_role = role;
  return *this;
}

Field& Field::sensitive(Display how) {
  display = how;
  return *this;
}

Field& Field::names_sandbox() {
  is_sandbox_name = true;
  return audited(AuditRole::place);
}

Field& Field::headline() {
  is_headline = true;
  return *this;
}

const Field* find_field(FieldList fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

FieldTable::FieldTable(const void* sample) : sample_(sample) {}

FieldTable::~FieldTable() = default;

Field& FieldTable::add_optional(std::string_view name, std::string_view help, const FieldType& type,
                                const void* member) {
  const auto offset = static_cast<const char*>(member) - static_cast<const char*>(sample_);
  return fields_.emplace_back(Field{.name = name, .help = help, .type = &type, .offset = offset});
}

Field& FieldTable::add_required(std::string_view name, std::string_view help, const FieldType& type,
                                const void* member) {
  Field& field = add_optional(name, help, type, member);
  field.required = true;
  return field;
}

FieldList FieldTable::finish() {
  static std::mutex mutex;
  static std::list<std::vector<Field>> tables;
  const std::scoped_lock lock(mutex);
  return tables.emplace_back(std::move(fields_));
}

json::object Field::schema() const {
  json::object schema = type->schema();
  if (!help.empty()) schema["description"] = help;
  if (!choices.empty()) schema["enum"] = json::array(choices.begin(), choices.end());
  if (bounds) schema["minimum"] = bounds->first;
  if (bounds && bounds->second != INT64_MAX) schema["maximum"] = bounds->second;
  return schema;
}

Result<const json::value*> expect_kind(const json::value& value, json::kind wanted,
                                       json::value& storage) {
  if (value.kind() == wanted) return &value;
  if (value.is_string()) {
    const bool boolean = wanted == json::kind::bool_;
    storage =
        parse_json(boolean ? lowercase(string_of(value)) : string_of(value)).value_or(nullptr);
  } else if (value.is_double()) {
    storage = value;
  }
  if (const auto* number = storage.if_double()) {
    const bool whole = std::abs(*number) < 1e15 && std::trunc(*number) == *number;
    if (whole) storage = static_cast<std::int64_t>(*number);
  }
  if (storage.kind() == wanted) return &storage;
  return Error{Code::invalid_argument,
               fmt::format("expected {}, not {}", kind_name(wanted), kind_name(value.kind())),
               "Correct the value and try again."};
}

Result<> refuse_unknown(FieldList fields, const json::object& object) {
  Names names;
  for (const auto& field : fields) names.push_back(field.name);
  for (const auto& entry : object) {
    if (std::ranges::count(names, std::string_view(entry.key())) == 0) {
      return Error{Code::invalid_argument, "unknown parameter " + quote(entry.key()),
                   suggest(entry.key(), names)};
    }
  }
  return {};
}

Result<> check_fields(FieldList fields, const json::object& object) {
  RETURN_IF_ERROR(refuse_unknown(fields, object));
  for (const auto& field : fields) {
    const json::value* item = object.if_contains(field.name);
    if (item == nullptr || item->is_null()) {
      if (field.required) return missing(field);
    } else if (auto within = check_limits(field, *item); !within) {
      return within.error().during("parameter " + quote(field.name));
    }
  }
  return {};
}

Result<> decode_fields(FieldList fields, void* object, const json::value& value,
                       const Decoding& decoding) {
  json::value storage;
  const auto given = expect_kind(value, json::kind::object, storage);
  if (!given) return given.error();
  if (decoding.refuse_unknown) {
    RETURN_IF_ERROR(refuse_unknown(fields, (*given)->get_object()));
  }

  for (const auto& field : fields) {
    const json::value& item = member(**given, field.name);
    if (item.is_null()) {
      if (!field.required) continue;
      return missing(field);
    }
    auto read = check_limits(field, item);
    if (read) read = field.type->decode(static_cast<char*>(object) + field.offset, item, decoding);
    if (!read) return read.error().during("parameter " + quote(field.name));
  }
  return {};
}

json::object encode_fields(FieldList fields, const void* object, std::string& attachments) {
  json::object out(fields.size());
  for (const auto& field : fields) {
    const void* stored = static_cast<const char*>(object) + field.offset;
    if (!field.required && field.type->is_blank(stored)) continue;
    json::value value = field.type->encode(stored, attachments);
    if (!value.is_null()) out[field.name] = std::move(value);
  }
  return out;
}

json::object object_schema(FieldList fields) {
  json::object properties;
  json::array required;
  for (const auto& field : fields) {
    properties[field.name] = field.schema();
    if (field.required) required.emplace_back(field.name);
  }
  json::object schema{{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  return schema;
}

template <Primitive T>
json::object Codec<T>::type() {
  if constexpr (std::same_as<T, std::string>) return {{"type", "string"}};
  if constexpr (std::same_as<T, std::int64_t>) return {{"type", "integer"}};
  if constexpr (std::same_as<T, bool>) return {{"type", "boolean"}};
  if constexpr (std::same_as<T, Bytes>) return Codec<std::vector<std::int64_t>>::type();
  return {{"type", "object"}, {"additionalProperties", {{"type", "string"}}}};
}

template <Primitive T>
json::value Codec<T>::encode(const T& value, std::string& attachments) {
  if constexpr (std::same_as<T, std::string>) {
    // Boost.JSON would write invalid UTF-8 unchanged.
    if (valid_utf8_prefix(value) == value.size()) return json::string(value);
    return json::string(repair_utf8(value));
  } else if constexpr (std::same_as<T, Bytes>) {
    attachments += value.data;
    return json::array{attachments.size() - value.data.size(), value.data.size()};
  } else if constexpr (std::same_as<T, StringMap>) {
    json::object object;
    for (const auto& [key, text] : value) object[repair_utf8(key)] = repair_utf8(text);
    return object;
  } else {
    return value;
  }
}

template <Primitive T>
Result<> Codec<T>::decode(T& out, const json::value& value, const Decoding& decoding) {
  json::value storage;
  if constexpr (std::same_as<T, Bytes>) {
    const auto place = paddock::decode<std::vector<std::int64_t>>(value);
    const auto size = std::ssize(decoding.attachments);
    if (!place || place->size() != 2 || place->front() < 0 || place->back() < 0 ||
        place->back() > size - place->front()) {
      return Error{Code::invalid_argument, "the bytes lie outside the message", {}};
    }
    out.data = decoding.attachments.substr(place->front(), place->back());
  } else if constexpr (std::same_as<T, StringMap>) {
    const auto object = expect_kind(value, json::kind::object, storage);
    if (!object) return object.error();
    for (const auto& entry : (*object)->get_object()) {
      // People write PORT: 8080 and DEBUG: true, and mean their text.
      const bool plain = entry.value().is_int64() || entry.value().is_bool();
      auto text = plain ? to_text(entry.value()) : paddock::decode<std::string>(entry.value());
      if (!text) return text.error().during(quote(entry.key()));
      out[entry.key()] = std::move(*text);
    }
  } else {
    const auto found = expect_kind(value, json::value(T{}).kind(), storage);
    if (!found) return found.error();
    if constexpr (std::same_as<T, std::string>) out = string_of(**found);
    if constexpr (std::same_as<T, std::int64_t>) out = (*found)->get_int64();
    if constexpr (std::same_as<T, bool>) out = (*found)->get_bool();
  }
  return {};
}

template struct Codec<std::string>;
template struct Codec<std::int64_t>;
template struct Codec<bool>;
template struct Codec<Bytes>;
template struct Codec<StringMap>;

std::int64_t number_in(const json::value& value, std::string_view key) {
  return decode<std::int64_t>(member(value, key)).value_or(0);
}

std::vector<std::string> strings_in(const json::value& value, std::string_view key) {
  return decode<std::vector<std::string>>(member(value, key)).value_or(std::vector<std::string>());
}

json::object encode_error(const Error& error) {
  return {{"code", code_name(error.code)},
          {"cause", repair_utf8(error.cause)},
          {"remedy", repair_utf8(error.remedy)}};
}

Error decode_error(const json::value& value) {
  return {code_named(string_of(member(value, "code"))),
          one_line(string_of(member(value, "cause")), 4000),
          one_line(string_of(member(value, "remedy")), 1000)};
}

}  // namespace paddock
