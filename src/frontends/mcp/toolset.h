#pragma once

// A toolset names operations and words their answers for a model. It holds no rules.

#include "api/operation.h"
#include "os/process.h"

namespace paddock::mcp {

struct Action {
  std::string_view name;  // Empty in a tool that is one operation.
  const Operation* operation;
};

Action action(std::string_view name, std::string_view operation);

// One of an operation's parameters, as a tool offers it.
struct Parameter {
  std::string_view name;
  std::string_view of;     // The operation's name for it, if that is another.
  std::string_view alias;  // Is taken too.
  std::string_view help;   // In place of the operation's.
  bool required = false;   // Even if the operation does not require it.
  std::int64_t most = 0;   // A lower limit than the operation's.
  // In place of the operation's. One that the operation does not have is only for the wording.
  const FieldType* own_type = nullptr;
  Result<json::value> (*convert)(const json::value&) = nullptr;

  [[nodiscard]] std::string_view original() const { return of.empty() ? name : of; }
};

// A parameter in a tool's schema, with fewer words than the operation has for it, or none.
struct Listed {
  std::string_view name;
  std::string_view help;
};

// Takes the operation's result, and the tool's arguments.
using Wording = std::function<std::string(const json::value& result, const json::value& asked)>;

struct Tool {
  std::string_view name;
  std::string_view title;
  std::string_view description;
  // With more than one, the parameter `action` chooses.
  std::vector<Action> actions;
  Names hidden;  // Parameters that only REST can use.
  // For a tool that speaks another product's names: all that it takes, its own defaults, and
  // its answer in prose.
  std::optional<std::vector<Parameter>> offered;
  json::object fixed;
  Wording wording;
  std::string (*error_wording)(const Error&) = nullptr;
  bool relays = false;            // Its result is another server's.
  bool implicit_sandbox = false;  // It works in the one that belongs to the client.
  bool cuts_texts = false;        // Its wording does, and needs them whole to say by how much.

  // If there are any, its schema has only these, without their limits. The others are still taken.
  std::vector<Listed> listed;

  // The parameters of all its actions. One is required if every action requires it.
  [[nodiscard]] std::vector<Field> parameters() const;
  [[nodiscard]] json::object input_schema() const;
  [[nodiscard]] json::object annotations() const;
};

// A tool with the name and summary of its operation.
Tool plain_tool(std::string_view operation, std::string_view title, Names hidden = {});

Tool worded_tool(std::string_view name, std::string_view title, std::string_view description,
                 std::string_view operation, std::vector<Parameter> offered, Wording wording,
                 json::object fixed = {});

struct Toolset {
  std::string instructions;
  std::vector<Tool> tools;
  bool for_programs = false;  // Its callers are no models.

  [[nodiscard]] const Tool* find(std::string_view name) const;
};

Names toolset_names();

// The toolsets named in a list with commas, combined. The default for an empty list.
Result<Toolset> choose_toolsets(std::string_view names);

struct Invocation {
  const Operation* operation;
  json::value arguments;
  json::value asked;  // For a tool with a wording: its own arguments.
};

Result<Invocation> plan_call(const Tool& tool, json::value arguments);

struct Presentation {
  bool structured = false;
  std::size_t limit = 0;  // Of its text, or 0.
  Strings earlier_calls;  // News of those that the client gave up on.
};

// The result of tools/call.
json::object word_result(const Tool& tool, const json::value& asked,
                         const Result<json::value>& outcome, const Presentation& presentation);

}  // namespace paddock::mcp
