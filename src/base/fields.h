#pragma once

// Field tables. A struct lists its members once, in `static void describe(Fields<T>&)`, and gets
// JSON encoding, decoding with validation, and a JSON Schema from that list.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "base/text.h"

namespace paddock {

using StringMap = std::map<std::string, std::string, std::less<>>;

// Arbitrary bytes. They travel beside the JSON, which holds only their offset and length.
struct Bytes {
  std::string data;
};

struct Decoding {
  // Callers must not misspell a name, but another release may know fields that this one does not.
  bool refuse_unknown = false;
  std::string_view attachments;
};

struct Field;
using FieldList = std::span<const Field>;

// What the audit takes from a field of a request or a reply.
enum class AuditRole : std::uint8_t {
  none,
  place,      // It names where the subject is, and comes before it.
  subject,    // It names what is acted on. A reply's counts if the request has none.
  detail,     // It says what was done. Never a file's content or a variable.
  exit_code,  // Of a reply.
  failure,    // Of a reply: if it is there, the code that ran has failed.
};

// What people who watch a call see of a field.
enum class Display : std::uint8_t { shown, size_only, hidden };

// A `Codec`, for a value whose type is no longer known.
struct FieldType {
  json::object (*schema)();
  Result<> (*decode)(void* out, const json::value& value, const Decoding& decoding);
  json::value (*encode)(const void* value, std::string& attachments);
  bool (*is_blank)(const void* value);
  // Those of the struct that it is or holds. Empty for any other type.
  FieldList (*members)();
};

struct Field {
  std::string_view name;
  std::string_view help;
  bool required = false;
  const FieldType* type = nullptr;
  std::ptrdiff_t offset = 0;  // Of the member in its struct.
  std::optional<std::pair<std::int64_t, std::int64_t>> bounds;
  std::optional<std::int64_t> size_limit;
  Names choices;
  std::string_view id_prefix;
  AuditRole audit_role = AuditRole::none;
  Display display = Display::shown;
  bool is_sandbox_name = false;
  bool is_headline = false;

  Field& range(std::int64_t low, std::int64_t high);
  // The bytes of a string, or of all the names and strings in an object or array.
  Field& max_bytes(std::int64_t limit);
  Field& one_of(Names names);
  Field& id(std::string_view prefix);
  Field& audited(AuditRole role = AuditRole::detail);
  Field& sensitive(Display how = Display::hidden);
  // The call is authorised by that sandbox's profile, masked by its secrets, and audited with it.
  Field& names_sandbox();
  // The first such argument that is given stands for the call in a list.
  Field& headline();
  [[nodiscard]] json::object schema() const;
};

// Null if there is none.
const Field* find_field(FieldList fields, std::string_view name);

Result<> refuse_unknown(FieldList fields, const json::object& object);
// Checks names, limits and that what is required is there, but reads no value.
Result<> check_fields(FieldList fields, const json::object& object);
Result<> decode_fields(FieldList fields, void* object, const json::value& value,
                       const Decoding& decoding);
json::object encode_fields(FieldList fields, const void* object, std::string& attachments);
json::object object_schema(FieldList fields);

// Clients send numbers, booleans, arrays and objects as strings. This returns `value` if it is of
// the wanted kind, or else reads such a string into `storage`.
Result<const json::value*> expect_kind(const json::value& value, json::kind wanted,
                                       json::value& storage);

template <class T>
FieldList fields_of();

// How one type is read, written and described. The general case is a struct with a field table.
template <class T>
struct Codec {
  static json::object type() { return object_schema(fields_of<T>()); }
  static FieldList members() { return fields_of<T>(); }
  static Result<> decode(T& out, const json::value& value, const Decoding& decoding) {
    return decode_fields(fields_of<T>(), &out, value, decoding);
  }
  static json::value encode(const T& value, std::string& attachments) {
    return encode_fields(fields_of<T>(), &value, attachments);
  }
};

template <class T>
FieldList members_of() {
  if constexpr (requires { Codec<T>::members(); }) return Codec<T>::members();
  return {};
}

template <class T>
concept Primitive = std::same_as<T, std::string> || std::same_as<T, std::int64_t> ||
                    std::same_as<T, bool> || std::same_as<T, Bytes> || std::same_as<T, StringMap>;

template <Primitive T>
struct Codec<T> {
  static json::object type();
  static Result<> decode(T& out, const json::value& value, const Decoding& decoding);
  static json::value encode(const T& value, std::string& attachments);
};

template <class T>
struct Codec<std::optional<T>> {
  static json::object type() { return Codec<T>::type(); }
  static FieldList members() { return members_of<T>(); }
  static Result<> decode(std::optional<T>& out, const json::value& value,
                         const Decoding& decoding) {
    return Codec<T>::decode(out.emplace(), value, decoding);
  }
  static json::value encode(const std::optional<T>& value, std::string& attachments) {
    return value ? Codec<T>::encode(*value, attachments) : json::value();
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static json::object type() { return {{"type", "array"}, {"items", Codec<T>::type()}}; }
  static FieldList members() { return members_of<T>(); }
  static Result<> decode(std::vector<T>& out, const json::value& value, const Decoding& decoding) {
    json::value storage;
    const auto array = expect_kind(value, json::kind::array, storage);
    if (!array) return array.error();
    for (const auto& item : (*array)->get_array()) {
      RETURN_IF_ERROR(Codec<T>::decode(out.emplace_back(), item, decoding));
    }
    return {};
  }
  static json::value encode(const std::vector<T>& items, std::string& attachments) {
    json::array array;
    for (const auto& item : items) array.push_back(Codec<T>::encode(item, attachments));
    return array;
  }
};

template <class T>
inline constexpr FieldType field_type{
    .schema = &Codec<T>::type,
    .decode =
        [](void* out, const json::value& value, const Decoding& decoding) {
          return Codec<T>::decode(*static_cast<T*>(out), value, decoding);
        },
    .encode =
        [](const void* value, std::string& attachments) {
          return Codec<T>::encode(*static_cast<const T*>(value), attachments);
        },
    .is_blank =
        [](const void* untyped) {
          [[maybe_unused]] const T& value = *static_cast<const T*>(untyped);
          if constexpr (std::same_as<T, bool>) return !value;
          if constexpr (requires { value.empty(); }) return value.empty();
          return false;
        },
    .members = &members_of<T>};

// The part of `Fields` that is the same for every struct, and so is compiled once.
class FieldTable {
 public:
  FieldTable(const FieldTable&) = delete;
  FieldTable& operator=(const FieldTable&) = delete;

  // The list lasts for ever.
  FieldList finish();

 protected:
  explicit FieldTable(const void* sample);
  ~FieldTable();

  Field& add_required(std::string_view name, std::string_view help, const FieldType& type,
                      const void* member);
  Field& add_optional(std::string_view name, std::string_view help, const FieldType& type,
                      const void* member);

  const void* sample_;

 private:
  std::vector<Field> fields_;
};

template <class T>
class Fields : public FieldTable {
 public:
  // The members' places are measured in `sample`.
  explicit Fields(const T& sample) : FieldTable(&sample) {}

  template <class Member, class Owner>
  Field& required(std::string_view name, Member Owner::* member, std::string_view help = {}) {
    return add_required(name, help, field_type<Member>, &(sample().*member));
  }

  // May be absent or null. An empty or false value is left out when the struct is written.
  template <class Member, class Owner>
  Field& optional(std::string_view name, Member Owner::* member, std::string_view help = {}) {
    return add_optional(name, help, field_type<Member>, &(sample().*member));
  }

 private:
  [[nodiscard]] const T& sample() const { return *static_cast<const T*>(sample_); }
};

template <class T>
FieldList fields_of() {
  static const FieldList list = [] {
    const T sample{};
    Fields<T> fields(sample);
    T::describe(fields);
    return fields.finish();
  }();
  return list;
}

template <class T>
Result<T> decode(const json::value& value, const Decoding& decoding = {}) {
  T out{};
  RETURN_IF_ERROR(Codec<T>::decode(out, value, decoding));
  return out;
}

template <class T>
Result<T> decode_text(std::string_view text) {
  const auto value = parse_json(text);
  if (!value) return value.error();
  return decode<T>(*value);
}

// A member of that kind, or else zero or an empty list.
std::int64_t number_in(const json::value& value, std::string_view key);
std::vector<std::string> strings_in(const json::value& value, std::string_view key);

// For types without `Bytes`.
template <class T>
json::value encode(const T& value) {
  std::string attachments;
  return Codec<T>::encode(value, attachments);
}

// A request or reply with nothing to say.
struct Empty {
  static void describe(Fields<Empty>& /*fields*/) {}
};

// An error as it travels. The decoder takes any shape, and bounds what a peer can make us repeat.
json::object encode_error(const Error& error);
Error decode_error(const json::value& value);

}  // namespace paddock
