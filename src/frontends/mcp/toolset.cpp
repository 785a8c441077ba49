#include "frontends/mcp/toolset.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/catalog.h"
#include "api/mask_notes.h"
#include "frontends/mcp/result_size.h"
#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {
namespace {

Field action_field(const Tool& tool) {
  Field field{.name = "action", .help = "What to do.", .required = true};
  field.type = &field_type<std::string>;
  for (const auto& action : tool.actions) field.choices.push_back(action.name);
  return field;
}

const std::map<std::string_view, Toolset>& known_toolsets() {
  static const std::map<std::string_view, Toolset> known{
      {"sandbox", sandbox_toolset()},
      {"env", env_toolset()},
      {"shipyard", shipyard_toolset()},
      {"skills", skills_toolset()},
      {"agent", agent_toolset()},
      {"web", web_toolset()},
      {"connections", connections_toolset(UsedBy::agent)}};
  return known;
}

// From the tool's names to its operation's.
Result<json::object> translate(const Tool& tool, const std::vector<Parameter>& offered,
                               json::object& given) {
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
  // Only names and limits are checked here, under the tool's names. The operation reads the values.
  RETURN_IF_ERROR(check_fields(tool.parameters(), given));
  json::object arguments = tool.fixed;
  for (const auto& parameter : offered) {
    const json::value& value = given[parameter.name];
    if (value.is_null() ||
        find_field(tool.actions[0].operation->parameters, parameter.original()) == nullptr)
      continue;
    auto converted = parameter.convert != nullptr ? parameter.convert(value) : value;
    if (!converted) return converted.error();
    arguments[parameter.original()] = std::move(*converted);
  }
  return arguments;
}

// As image blocks: a file that is a picture, and those that a result lists.
json::array take_pictures(json::object& result) {
  json::array blocks;
  const auto add = [&](const json::value& type, const json::value& data) {
    blocks.emplace_back(json::object{{"type", "image"}, {"data", data}, {"mimeType", type}});
  };
  if (const auto* type = result.if_contains("mime_type"))
    add(*type, std::exchange(result.at("stdout"), ""));
  if (const auto* pictures = result.if_contains("images")) {
    for (const auto& picture : pictures->as_array())
      add(member(picture, "mime_type"), member(picture, "data"));
    result.erase("images");
  }
  return blocks;
}

json::object text_block(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

// Another server's result. Its texts share the limit, and pictures are not counted.
json::object relayed_result(const json::value& outcome, const Presentation& presentation) {
  const std::size_t limit = presentation.limit > 0 ? presentation.limit : SIZE_MAX;
  json::array content;
  std::size_t room = limit;
  bool cut = false;
  for (const auto& block : items_in(outcome, "content")) {
    const std::string text = text_in(block, "text");
    cut = cut || text.size() > room;
    if (text.size() <= room) {
      content.push_back(block);
    } else if (room > 0) {
      content.emplace_back(text_block(fit_text(text, room)));
    }
    room -= std::min(room, text.size());
  }
  if (cut)
    content.emplace_back(
        text_block("This result was cut to fit. Ask the tool for less, or call it from a program "
                   "in the sandbox, at $PADDOCK_MCP_URL."));
  if (member(outcome, "note").is_string())
    content.emplace_back(text_block(text_in(outcome, "note")));

  json::object result;
  result["content"] = std::move(content);
  if (member(outcome, "is_error") == true) result["isError"] = true;
  if (const auto& object = member(outcome, "structured_content");
      presentation.structured && object.is_object() && to_text(object).size() <= limit)
    result["structuredContent"] = object;
  return result;
}

}  // namespace

std::vector<Field> Tool::parameters() const {
  std::vector<Field> all;
  if (offered) {
    for (const auto& parameter : *offered) {
      const Field* original = find_field(actions[0].operation->parameters, parameter.original());
      Field& field = all.emplace_back(original != nullptr ? *original : Field{});
      field.name = parameter.name;
      field.required =
          (field.required && !fixed.contains(parameter.original())) || parameter.required;
      if (parameter.own_type != nullptr) field.type = parameter.own_type;
      if (parameter.most > 0) field.range(1, parameter.most);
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
  if (actions.size() > 1) all.insert(all.begin() + (implicit_sandbox ? 0 : 1), action_field(*this));
  return all;
}

json::object Tool::input_schema() const {
  std::vector<Field> fields = parameters();
  if (listed.empty()) return object_schema(fields);
  std::vector<Field> shown;
  for (const auto& [wanted, help] : listed) {
    const Field* field = find_field(fields, wanted);
    if (field == nullptr) throw std::logic_error(fmt::format("{} has no {}", name, wanted));
    shown.push_back(*field);
    shown.back().help = help;
    shown.back().bounds.reset();
  }
  return object_schema(shown);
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
          {"openWorldHint", any({Effect::runs, Effect::fetches})}};
}

Action action(std::string_view name, std::string_view operation) {
  return {name, &operation_named(operation)};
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
          std::move(wording)};
}

Names toolset_names() { return keys_of(known_toolsets()); }

const Tool* Toolset::find(std::string_view name) const {
  const auto found = std::ranges::find(tools, name, &Tool::name);
  return found == tools.end() ? nullptr : &*found;
}

Result<Toolset> choose_toolsets(std::string_view names) {
  const auto& known = known_toolsets();

  Toolset combined;
  for (auto name : split(split(names, ',').empty() ? "sandbox" : names, ',')) {
    name = trim(name);
    const auto found = known.find(name);
    if (found == known.end()) {
      return Error{Code::invalid_argument, "there is no toolset " + quote(name),
                   suggest(name, keys_of(known))};
    }

    const std::string& instructions = found->second.instructions;
    if (combined.instructions.find(instructions) == std::string::npos)
      combined.instructions.append(combined.instructions.empty() ? "" : "\n\n")
          .append(instructions);
    for (const Tool& tool : found->second.tools) {
      const Tool* twin = combined.find(tool.name);
      if (twin == nullptr) {
        combined.tools.push_back(tool);
      } else if (twin->description != tool.description) {
        return Error{Code::invalid_argument,
                     fmt::format("{} means one thing in {} and another in an earlier toolset",
                                 tool.name, name),
                     "Leave one of them out."};
      }
    }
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
    auto translated = translate(tool, *tool.offered, arguments.get_object());
    if (!translated) return translated.error();
    return Invocation{tool.actions[0].operation, std::move(*translated), std::move(arguments)};
  }
  RETURN_IF_ERROR(refuse_unknown(tool.parameters(), arguments.get_object()));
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
  for (const auto& entry : tool.fixed) {
    if (find_field(action->operation->parameters, entry.key()) != nullptr) relevant.insert(entry);
  }
  for (auto& entry : arguments.get_object()) {
    if (find_field(action->operation->parameters, entry.key()) != nullptr) {
      relevant[entry.key()] = std::move(entry.value());
    }
  }
  return Invocation{action->operation, std::move(relevant)};
}

json::object word_result(const Tool& tool, const json::value& asked,
                         const Result<json::value>& outcome, const Presentation& presentation) {
  const Strings& news = presentation.earlier_calls;
  const auto with_news = [&](std::string text) {
    for (const auto& one : news) text.append("\n\n").append(one);
    return text;
  };
  json::object result;
  if (!outcome) {
    const Error& error = outcome.error();
    result["content"].emplace_array().emplace_back(text_block(with_news(
        one_line(tool.error_wording != nullptr ? tool.error_wording(error) : error.text(), 8000))));
    result["isError"] = true;
    return result;
  }
  if (tool.relays) {
    result = relayed_result(*outcome, presentation);
    for (const auto& one : news) result["content"].as_array().emplace_back(text_block(one));
    return result;
  }

  json::value rest = *outcome;
  json::array content = take_pictures(rest.get_object());
  const std::size_t limit = presentation.limit > 0 ? presentation.limit : SIZE_MAX;
  std::string text;
  if (tool.wording) {
    text = fit_text(tool.wording(rest, asked), limit);
    // Not every wording shows the note.
    const std::string note = text_in(rest, "note");
    for (const char* warning : {masked_note, stars_note}) {
      if (note.find(warning) != std::string::npos && text.find(warning) == std::string::npos)
        text.append("\n").append(warning);
    }
    text = with_news(std::move(text));
  } else {
    fit_object(rest.get_object(), limit);
    // In the object, since some clients show only that.
    if (!news.empty()) rest.get_object()["earlier_calls"] = encode(news);
    // Some clients drop an image that comes beside structured content.
    if (presentation.structured && content.empty()) result["structuredContent"] = rest;
    text = to_text(rest);
  }
  content.insert(content.begin(), text_block(text));
  result["content"] = std::move(content);
  return result;
}

}  // namespace paddock::mcp
