#include "mcp/toolset.h"

#include <algorithm>

#include "mcp/toolsets/toolsets.h"
#include "operations/catalog.h"

namespace paddock::mcp {
namespace {

const Field* find_field(FieldList fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

Field action_field(const Tool& tool) {
  Field field{.name = "action", .help = "What to do.", .required = true};
  field.type = &Codec<std::string>::type;
  for (const auto& action : tool.actions) field.choices.push_back(action.name);
  return field;
}

const std::map<std::string_view, Toolset>& known_toolsets() {
  static const std::map<std::string_view, Toolset> known{{"sandbox", sandbox_toolset()},
                                                         {"env", env_toolset()}};
  return known;
}

// From the tool's names to its operation's.
Result<json::object> translate(const Tool& tool, const std::vector<Parameter>& offered,
                               json::object given) {
  for (const auto& parameter : offered) {
    if (parameter.alias.empty() || !given.contains(parameter.alias)) continue;
    const json::value other = given[parameter.alias];
    if (member(given, parameter.name).is_null()) given[parameter.name] = other;
    if (!other.is_null() && given[parameter.name] != other) {
      return Error{Code::invalid_argument,
                   quote(parameter.name) + " and " + quote(parameter.alias) +
                       " are one parameter, and differ",
                   "Give one of them."};
    }
    given.erase(parameter.alias);
  }
  const std::vector<Field> fields = tool.parameters();
  if (auto known = refuse_unknown(fields, given); !known) return known.error();
  json::object arguments = tool.fixed;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    json::value& value = given[offered[i].name];
    if (!value.is_null()) {
      arguments[offered[i].original()] = std::move(value);
    } else if (fields[i].required) {
      return Error{Code::invalid_argument, "missing parameter " + quote(offered[i].name),
                   std::string(fields[i].help)};
    }
  }
  return arguments;
}

json::object text_block(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

}  // namespace

std::vector<Field> Tool::parameters() const {
  std::vector<Field> all;
  if (offered) {
    for (const auto& parameter : *offered) {
      Field& field =
          all.emplace_back(*find_field(actions[0].operation->parameters, parameter.original()));
      field.name = parameter.name;
      field.required = field.required || parameter.required;
      if (!parameter.help.empty()) field.help = parameter.help;
    }
    return all;
  }
  for (const auto& action : actions) {
    for (Field field : action.operation->parameters) {
      if (find_field(all, field.name) != nullptr || std::ranges::count(hidden, field.name) > 0)
        continue;
      field.required = std::ranges::all_of(actions, [&](const Action& other) {
        const Field* twin = find_field(other.operation->parameters, field.name);
        return twin != nullptr && twin->required;
      });
      all.push_back(std::move(field));
    }
  }
  if (actions.size() > 1) all.insert(all.begin() + 1, action_field(*this));
  return all;
}

json::object Tool::annotations() const {
  const auto any = [&](std::initializer_list<Effect> effects) {
    return std::ranges::any_of(actions, [&](const Action& action) {
      return std::ranges::count(effects, action.operation->info.effect) > 0;
    });
  };
  const bool destructive = any({Effect::replaces, Effect::changes, Effect::runs});
  return {{"title", title},
          {"readOnlyHint", !destructive && !any({Effect::adds, Effect::adjusts})},
          {"destructiveHint", destructive},
          {"idempotentHint", !any({Effect::adds, Effect::changes, Effect::runs})},
          {"openWorldHint", any({Effect::runs})}};
}

Tool plain_tool(std::string_view operation, std::string_view title, Names hidden) {
  const Operation& found = operation_named(operation);
  return {found.info.name, title, found.info.summary, {{"", &found}}, std::move(hidden)};
}

Tool worded_tool(std::string_view name, std::string_view title, std::string_view description,
                 std::string_view operation, std::vector<Parameter> offered, Wording wording,
                 json::object fixed) {
  return {name,
          title,
          description,
          {{"", &operation_named(operation)}},
          {},
          std::move(offered),
          std::move(fixed),
          wording};
}

Names toolset_names() { return keys_of(known_toolsets()); }

const Tool* Toolset::find(std::string_view name) const {
  const auto found = std::ranges::find(tools, name, &Tool::name);
  return found == tools.end() ? nullptr : &*found;
}

Result<Toolset> choose_toolsets(std::string_view names) {
  const auto& known = known_toolsets();
  Names chosen;
  Toolset combined;
  for (auto name : split(split(names, ',').empty() ? "sandbox" : names, ',')) {
    name = trim(name);
    const auto found = known.find(name);
    if (found == known.end()) {
      return Error{Code::invalid_argument, "there is no toolset " + quote(name),
                   suggest(name, keys_of(known))};
    }
    if (std::ranges::count(chosen, name) > 0) continue;
    chosen.push_back(name);
    combined.instructions.append(combined.instructions.empty() ? "" : "\n\n")
        .append(found->second.instructions);
    combined.tools.insert(combined.tools.end(), found->second.tools.begin(),
                          found->second.tools.end());
  }
  return combined;
}

Result<Invocation> plan_call(const Tool& tool, json::value arguments) {
  if (arguments.is_null()) arguments.emplace_object();
  if (!arguments.is_object()) {
    json::value storage;
    if (auto object = expect_kind(arguments, json::kind::object, storage); !object) {
      return object.error().during("the arguments");
    }
    arguments = std::move(storage);
  }
  if (tool.offered) {
    auto translated = translate(tool, *tool.offered, std::move(arguments.get_object()));
    if (!translated) return translated.error();
    return Invocation{tool.actions[0].operation, std::move(*translated)};
  }
  if (auto known = refuse_unknown(tool.parameters(), arguments.get_object()); !known) {
    return known.error();
  }
  if (tool.actions.size() == 1) return Invocation{tool.actions[0].operation, std::move(arguments)};

  const auto name = string_of(member(arguments, "action"));
  const auto action = std::ranges::find(tool.actions, name, &Action::name);
  if (action == tool.actions.end()) {
    return Error{
        Code::invalid_argument,
        name.empty() ? R"(missing parameter "action")" : "there is no action " + quote(name),
        suggest(name, action_field(tool).choices)};
  }
  // Models fill in parameters that belong to another action.
  json::object relevant;
  for (auto& entry : arguments.get_object()) {
    if (find_field(action->operation->parameters, entry.key()) != nullptr) {
      relevant[entry.key()] = std::move(entry.value());
    }
  }
  return Invocation{action->operation, std::move(relevant)};
}

json::object word_result(const Tool& tool, const Result<json::value>& outcome, bool structured) {
  json::object result;
  json::array& content = result["content"].emplace_array();
  if (!outcome) {
    content.emplace_back(text_block(one_line(outcome.error().text(), 8000)));
    result["isError"] = true;
    return result;
  }

  if (tool.wording != nullptr) {
    content.emplace_back(text_block(tool.wording(*outcome)));
    return result;
  }
  const auto picture_type = string_of(member(*outcome, "mime_type"));
  if (picture_type.empty()) {
    content.emplace_back(text_block(to_text(*outcome)));
    if (structured) result["structuredContent"] = *outcome;
    return result;
  }
  // Some clients drop an image that comes beside structured content.
  json::object rest = outcome->get_object();
  const json::value picture = std::exchange(rest["stdout"], "");
  content.emplace_back(text_block(to_text(rest)));
  content.emplace_back(
      json::object{{"type", "image"}, {"data", picture}, {"mimeType", picture_type}});
  return result;
}

}  // namespace paddock::mcp
