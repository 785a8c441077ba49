#pragma once

#include <cmath>

#include "base/fields.h"

// The rarer kinds of field.
namespace paddock {

// Any JSON object or array.
struct Document {
  json::value value;

  [[nodiscard]] bool empty() const { return value.is_null(); }
};

template <>
struct Codec<Document> {
  static json::object type() {
    return {{"type", json::array{"object", "array"}}, {"items", json::object()}};
  }

  static Result<> decode(Document& out, const json::value& value, const Decoding& /*decoding*/) {
    out.value = value.is_string() ? parse_json(string_of(value)).value_or(nullptr) : value;
    if (out.value.is_structured()) return {};
    return Error{Code::invalid_argument, "expected an object or an array",
                 "Correct the value and try again."};
  }

  static json::value encode(const Document& document, std::string& /*attachments*/) {
    return document.value;
  }
};

template <>
struct Codec<json::object> {
  static json::object type() { return {{"type", "object"}}; }
  static Result<> decode(json::object& out, const json::value& value,
                         const Decoding& /*decoding*/) {
    json::value storage;
    const auto object = expect_kind(value, json::kind::object, storage);
    if (object) out = (*object)->get_object();
    return object ? Result<>() : object.error();
  }
  static json::value encode(const json::object& object, std::string& /*attachments*/) {
    return object;
  }
};

template <>
struct Codec<double> {
  static json::object type() { return {{"type", "number"}}; }

  static Result<> decode(double& out, const json::value& value, const Decoding& /*decoding*/) {
    const json::value number =
        value.is_string() ? parse_json(string_of(value)).value_or(nullptr) : value;
    if (number.is_number()) out = number.to_number<double>();
    if (number.is_number() && std::isfinite(out)) return {};
    return Error{Code::invalid_argument, "expected a number", "Correct the value and try again."};
  }

  static json::value encode(double value, std::string& /*attachments*/) { return value; }
};

}  // namespace paddock
