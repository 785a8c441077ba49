#pragma once

// A toolset names operations and words their answers for a model. It holds no rules.

#include "operations/operation.h"

namespace paddock::mcp {

struct Action {
  std::string_view name;  // Empty in a tool that is one operation.
  const Operation* operation;
};

struct Tool {
  std::string_view name;
  std::string_view title;
  std::string_view description;
  // With more than one, the parameter `action` chooses.
  std::vector<Action> actions;
  Names hidden;  // Parameters that only REST can use.

  // The parameters of all its actions. One is required if every action requires it.
  [[nodiscard]] std::vector<Field> parameters() const;
  [[nodiscard]] json::object annotations() const;
};

// A tool with the name and summary of its operation.
Tool plain_tool(std::string_view operation, std::string_view title, Names hidden = {});

struct Toolset {
  std::string instructions;
  std::vector<Tool> tools;

  [[nodiscard]] const Tool* find(std::string_view name) const;
};

// The toolsets named in a list with commas, combined. The default for an empty list.
Result<Toolset> choose_toolsets(std::string_view names);

struct Invocation {
  const Operation* operation;
  json::value arguments;
};

Result<Invocation> plan_call(const Tool& tool, json::value arguments);

// The result of tools/call.
json::object word_result(const Result<json::value>& outcome, bool structured);

}  // namespace paddock::mcp
