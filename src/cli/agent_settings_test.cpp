
#include "cli/agent_settings.h"

#include "support.h"

namespace paddock::cli {
namespace {

const json::object server{{"command", "/a \"b\"/paddock"}, {"args", json::array(1, "mcp")}};

json::value any_json(int depth) {
  const auto word = [] {
    return *rc::gen::element<std::string>("mcpServers", "}", "\\", "\":", "é", "//", "/*", ",]");
  };
  if (depth == 0 || *rc::gen::inRange(0, 3) == 0) return json::string(word());
  json::object members;
  for (int count = *rc::gen::inRange(0, 4); count > 0; --count)
    members[word()] = any_json(depth - 1);
  return members;
}

TEST(AgentSettings, JsonGainsOneServerOrIsRefused) {
  for_all([] {
    const json::value before = any_json(3);
    const auto text =
        with_json_server(*rc::gen::arbitrary<bool>() ? to_text(before) : to_pretty_text(before),
                         "mcpServers", server);
    RC_ASSERT(text.has_value() ==
              (before.is_object() && !member(before, "mcpServers").is_string()));
    if (!text) return;
    json::object expected = before.get_object();
    if (!expected.contains("mcpServers")) expected["mcpServers"].emplace_object();
    expected["mcpServers"].as_object()["paddock"] = server;
    RC_ASSERT(parse_json(*text).value().as_object() == expected);
    RC_ASSERT(with_json_server(*text, "mcpServers", {}).value() == *text);
  });
}

TEST(AgentSettings, CommentsAndLastCommasStay) {
  const auto with = [](const char* text) {
    return with_json_server(text, "servers", {}).value_or("refused");
  };
  EXPECT_EQ(with("// {\"servers\": 1}\n{\"servers\": { /* none */ },}"),
            "// {\"servers\": 1}\n{\"servers\": {\n    \"paddock\": {}\n   /* none */ },}");
  EXPECT_EQ(with("// mine"), "// mine\n{\n  \"servers\": {\n    \"paddock\": {}\n  }\n}\n");
  EXPECT_EQ(with("{} /* open"), "refused");
}

TEST(AgentSettings, TomlThatCannotTakeATableIsRefused) {
  EXPECT_FALSE(with_toml_server("mcp_servers = { other = {} }\n", server));
  EXPECT_FALSE(with_toml_server("model = \n", server));
  const std::string once = with_toml_server("[mcp_servers.other]\r\na = 1", server).value();
  EXPECT_TRUE(once.starts_with("[mcp_servers.other]\r\na = 1\r\n\r\n[mcp_servers.paddock]\r\n"));
  EXPECT_EQ(with_toml_server(once, server).value(), once);
}

}  // namespace
}  // namespace paddock::cli
