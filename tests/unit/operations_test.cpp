#include "mcp/server.h"
#include "operations/catalog.h"
#include "rest/routes.h"
#include "sandboxes/registry.h"
#include "support.h"

namespace paddock {
namespace {

// Arguments with every parameter set.
json::object sample_arguments(const Operation& operation, const std::string& text) {
  json::object arguments;
  for (const Field& field : operation.parameters) {
    const std::string type(string_of(member(field.schema(), "type")));
    json::value& value = arguments[field.name];
    if (type == "string") value = field.choices.empty() ? text : field.choices[0];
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
    // Calls have results, such as a share's URL, with which one can act.
    const bool shows_calls = operation.info.name.starts_with("activity_");
    EXPECT_EQ(operation.info.scope == Scope::read_only, reads && !shows_calls)
        << operation.info.name;
    EXPECT_EQ(operation.method() == "GET", reads || operation.info.shape == Shape::duplex)
        << operation.info.name;
  }
}

Task<Result<json::value>> only_validate(const Operation& operation, json::value arguments,
                                        Observer /*observer*/) {
  co_return operation.normalize(arguments);
}

Task<> answer_into(json::value message, mcp::Answer& answer) {
  answer =
      co_await mcp::answer({.toolset = std::make_shared<mcp::Toolset>(*mcp::choose_toolsets("")),
                            .session = std::make_shared<mcp::Session>(),
                            .invoke = &only_validate},
                           std::move(message));
}

TEST(Mcp, AnyMessageGetsAWellFormedAnswerOrNone) {
  for_all([] {
    const auto any = [](std::vector<std::string> likely) {
      likely.insert(likely.end(),
                    {likely[0], likely[0], likely[0], "null", "0", "\"x\"", "[]", "{}", "1.5"});
      return *rc::gen::elementOf(likely);
    };
    const auto meta = R"({"io.modelcontextprotocol/protocolVersion":)" + any({R"("2026-07-28")"}) +
                      R"(,"io.modelcontextprotocol/clientCapabilities":)" + any({"{}"}) + "}";
    const auto params = R"({"name":)" + any({R"("sandbox_job")", R"("sandbox_list")"}) +
                        R"(,"arguments":)" + any({R"({"action":)" + any({R"("list")"}) + "}"}) +
                        R"(,"_meta":)" + any({meta}) + "}";
    const auto method = any({R"("tools/call")", R"("initialize")", R"("notifications/cancelled")"});
    const auto message = *parse_json(R"({"jsonrpc":"2.0","id":)" + any({"0"}) + R"(,"method":)" +
                                     method + R"(,"params":)" + any({params}) + "}");
    mcp::Answer answer;
    run_loop(answer_into(message, answer));
    RC_ASSERT(member(answer.message, "result").is_object() !=
              member(answer.message, "error").is_object());
    RC_ASSERT(member(message, "id") != 0 || member(answer.message, "id") == 0);
  });
}

Task<> use_two_workspaces(std::string database) {
  const auto store = Store::open(database);
  Registry registry(**store);
  registry.oversight = {[](auto, bool) { return Result<>(); }, [](auto&) {}, [](auto&) {}};
  const SandboxRecord record{
      .id = "sbx_a", .workspace = "a", .name = "same", .limits = lowest_limits};
  SandboxRecord twin = record;
  twin.id = "sbx_b";
  twin.workspace = "b";
  EXPECT_TRUE(co_await registry.add({record}));
  EXPECT_TRUE(co_await registry.add({twin}));

  Registry reloaded(**store);
  EXPECT_EQ(outcome(co_await reloaded.load()), "ok");
  EXPECT_EQ((*reloaded.find({.workspace = "b"}, "same"))->record.id, "sbx_b");
  EXPECT_FALSE(reloaded.find({.workspace = "b"}, "sbx_a"));
  EXPECT_EQ(reloaded.list({.workspace = "a"}).size(), 1U);
  EXPECT_THAT(outcome(reloaded.find({.workspace = "c"}, "sane")), testing::Not(HasSubstr("same")));
}

TEST(Registry, KeepsWorkspacesApart) {
  const TempDir dir;
  run_loop(use_two_workspaces(dir / "db"));
}

}  // namespace
}  // namespace paddock
