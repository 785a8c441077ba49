#include "frontends/rest/openapi.h"

#include "api/catalog.h"
#include "base/version.h"
#include "frontends/rest/routes.h"

namespace paddock::rest {
namespace {

json::object json_content(json::object schema) {
  json::object content;
  content["application/json"].emplace_object()["schema"] = std::move(schema);
  return content;
}

json::object bytes_content() {
  json::object content;
  content[bytes_type].emplace_object()["schema"] = {{"type", "string"}, {"format", "binary"}};
  return content;
}

json::object header(std::string_view name, std::string_view description) {
  return {{"name", name},
          {"in", "header"},
          {"description", description},
          {"schema", Codec<std::string>::type()}};
}

struct ErrorBody {
  std::string code;
  std::string cause;
  std::string remedy;

  static void describe(Fields<ErrorBody>& fields) {
    fields.required("code", &ErrorBody::code, "Stable, for programs.");
    fields.required("cause", &ErrorBody::cause, "What failed, and why.");
    fields.required("remedy", &ErrorBody::remedy, "What to do next.");
  }
};

struct Failure {
  ErrorBody error;
  static void describe(Fields<Failure>& fields) { fields.required("error", &Failure::error); }
};

json::object describe(const Operation& operation) {
  json::array parameters;
  std::vector<Field> body;
  for (const Field& field : operation.parameters) {
    const bool path = in_path(operation, field.name);
    if (field.name == "idempotency_key") {
      parameters.emplace_back(
          header(idempotency_header, "A repeat with the same key gives what the first call made."));
    } else if (!path && takes_json(operation)) {
      body.push_back(field);
    } else {
      json::object parameter{
          {"name", field.name}, {"in", path ? "path" : "query"}, {"required", field.required}};
      const json::object schema = field.schema();
      if (schema.at("type") == "array" || schema.at("type") == "object") {
        parameter["content"] = json_content(schema);
      } else {
        parameter["schema"] = schema;
      }
      parameters.emplace_back(std::move(parameter));
    }
  }

  json::object entry{{"operationId", operation.info.name},
                     {"summary", operation.info.summary},
                     {"parameters", std::move(parameters)}};
  if (!body.empty())
    entry["requestBody"].emplace_object()["content"] = json_content(object_schema(body));
  if (operation.info.shape == Shape::takes_bytes)
    entry["requestBody"].emplace_object()["content"] = bytes_content();
  const auto answer = operation.info.shape == Shape::gives_bytes
                          ? bytes_content()
                          : json_content(object_schema(operation.results));
  entry["responses"] = {
      {"200", {{"description", "Done."}, {"content", answer}}},
      {"default", {{"description", "Failed."}, {"content", json_content(Codec<Failure>::type())}}}};
  return entry;
}

}  // namespace

json::object openapi_document() {
  json::object document{{"openapi", "3.1.0"},
                        {"info", {{"title", "Paddock"}, {"version", paddock_version}}}};
  document["security"]
      .emplace_array()
      .emplace_back(json::object())
      .get_object()["key"]
      .emplace_array();
  document["components"].emplace_object()["securitySchemes"].emplace_object()["key"] = {
      {"type", "http"}, {"scheme", "bearer"}};

  json::object& paths = document["paths"].emplace_object();
  for (const auto& operation : catalog()) {
    json::value& path = paths.emplace(operation.path(), json::object()).first->value();
    path.get_object()[lowercase(operation.method())] = describe(operation);
  }
  return document;
}

}  // namespace paddock::rest
