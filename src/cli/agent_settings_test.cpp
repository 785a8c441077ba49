
#include "cli/agent_settings.h"

#include "support.h"

namespace paddock::cli {
namespace {

const Strings command{"/a \"b\"/paddock", "mcp"};

json::value any_json(int depth) {
  const auto word = [] {
    return *rc::gen::element<std::string>("mcpServers", "}", "\\", "\":", "é", "a");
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
    const auto text = with_json_server(
        *rc::gen::arbitrary<bool>() ? to_text(before) : to_pretty_text(before), command);
    RC_ASSERT(text.has_value() ==
              (before.is_object() && !member(before, "mcpServers").is_string()));
    if (!text) return;
    json::object expected = before.get_object();
    if (!expected.contains("mcpServers")) expected["mcpServers"].emplace_object();
    expected["mcpServers"].as_object()["paddock"] = {
        {"type", "stdio"}, {"command", command[0]}, {"args", json::array(1, "mcp")}};
    RC_ASSERT(parse_json(*text).value().as_object() == expected);
    RC_ASSERT(with_json_server(*text, {"other"}).value() == *text);
  });
}

TEST(AgentSettings, TomlThatCannotTakeATableIsRefused) {
  EXPECT_FALSE(with_toml_server("mcp_servers = { other = {} }\n", command));
  EXPECT_FALSE(with_toml_server("model = \n", command));
  const std::string once = with_toml_server("[mcp_servers.other]\r\na = 1", command).value();
  EXPECT_TRUE(once.starts_with("[mcp_servers.other]\r\na = 1\r\n\r\n[mcp_servers.paddock]\r\n"));
  EXPECT_EQ(with_toml_server(once, command).value(), once);
}

}  // namespace
}  // namespace paddock::cli
