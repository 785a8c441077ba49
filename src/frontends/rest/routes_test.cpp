
#include "frontends/rest/routes.h"

#include "api/catalog.h"
#include "support.h"

namespace paddock {
namespace {

// Arguments with every parameter set.
json::object sample_arguments(const Operation& operation, const std::string& text) {
  json::object arguments;
  for (const Field& field : operation.parameters) {
    const std::string type(string_of(member(field.schema(), "type")));
    json::value& value = arguments[field.name];
    if (type == "string") value = text;
    if (field.schema().contains("enum")) value = field.schema().at("enum").at(0);
    if (type == "integer") value = field.bounds ? field.bounds->first : 1;
    if (type == "boolean") value = true;
    if (type == "number") value = 0.5;
    if (type == "array" || type.empty()) value.emplace_array();
    if (type == "object") value.emplace_object();
    if (type == "object" && !field.schema().contains("properties")) value.as_object()[text] = text;
  }
  return arguments;
}

TEST(Catalog, EveryOperationCrossesRestUnchanged) {
  for (const auto& operation : catalog()) {
    const auto sent = operation.normalize(sample_arguments(operation, "a/b? &é"));
    ASSERT_EQ(outcome(sent), "ok") << operation.info.name;
    const auto request = rest::request_for(operation, sent->get_object());
    auto route = rest::find_route(request->method, *Target::parse(request->target));
    ASSERT_EQ(route.operation, &operation) << operation.info.name;
    const json::value body = parse_json(request->body).value_or(json::object());
    for (const auto& entry : body.get_object()) route.arguments[entry.key()] = entry.value();
    EXPECT_EQ(to_text(*operation.normalize(route.arguments)), to_text(*sent));
  }
}

TEST(Catalog, OnlyWhatReadsIsOpenToAReadOnlyKey) {
  for (const auto& operation : catalog()) {
    const bool reads = operation.info.effect == Effect::reads;
    // With a share's URL in the result of a call one can act, and with that of a webhook too.
    const std::string_view name = operation.info.name;
    const bool shows_urls =
        name.starts_with("activity_") || name == "sandbox_timeline" || name.starts_with("webhook_");
    // It passes on no more than the key has.
    const bool delegates = name == "authorization_answer";
    EXPECT_EQ(operation.info.scope == Scope::read_only,
              delegates || (reads && !shows_urls && !operation.info.any_code))
        << operation.info.name;
    EXPECT_EQ(operation.method() == "GET", reads || operation.info.shape == Shape::duplex)
        << operation.info.name;
  }
}

}  // namespace
}  // namespace paddock
