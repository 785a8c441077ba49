#include "features/connections/connection_tool_handlers.h"

#include <fmt/format.h>

#include "api/connection_tools.h"
#include "crypto/base64.h"

namespace paddock {
namespace {

constexpr std::size_t schema_budget = 24'000;

constexpr std::size_t max_listed = 300;

// One malformed block would make a client drop the whole answer, so each is built anew.
json::object well_formed(const json::value& block) {
  const auto text = [&](const char* key) { return string_of(member(block, key)); };
  if (text("type") == "image" && from_base64(text("data")) &&
      text("mimeType").starts_with("image/"))
    return {{"type", "image"}, {"data", text("data")}, {"mimeType", text("mimeType")}};
  return {{"type", "text"},
          {"text", text("type") == "text" ? std::string(text("text")) : to_text(block)}};
}

void add(const api::ListTools& args, api::ListTools::Reply& reply, const std::string& connection,
         const json::value& tool, std::size_t& bytes) {
  const auto description = string_of(member(tool, "description"));
  const std::string all =
      lowercase(fmt::format("{} {} {}", connection, string_of(member(tool, "name")), description));
  if (!std::ranges::all_of(split(args.query, ' '), [&](auto word) {
        return all.find(lowercase(word)) != std::string::npos;
      }))
    return;
  json::array& tools = reply.tools.value.get_array();
  json::object entry{{"connection", connection},
                     {"name", member(tool, "name")},
                     {"description", one_line(description, 4000)},
                     {"input_schema", member(tool, "inputSchema")}};
  bytes += to_text(entry).size();
  if (bytes > schema_budget && !tools.empty()) {
    entry.erase("input_schema");
    entry["description"] = one_line(description, 100);
    reply.note = "Schemas, and any tools after the first 300, were left out. Narrow the query.";
  }
  if (tools.size() < max_listed) tools.emplace_back(std::move(entry));
}

class ConnectionToolHandlers {
 public:
  ConnectionToolHandlers(Sandboxes& sandboxes, Broker& broker)
      : sandboxes_(sandboxes), broker_(broker) {}

  Task<Result<api::ListTools::Reply>> run(Call& call, api::ListTools args) const {
    const auto configs = connections_of(call, args.sandbox);
    if (!configs) co_return configs.error();
    std::vector<Result<UpstreamTools>> lists(configs->size());
    std::vector<Task<>> asking;
    asking.reserve(lists.size());
    for (std::size_t index = 0; index < lists.size(); ++index)
      asking.push_back(list_into(call, user_of_connections(call, args.sandbox), (*configs)[index],
                                 lists[index]));
    co_await all_of(std::move(asking));

    api::ListTools::Reply reply;
    if (lists.empty())
      reply.note =
          "This sandbox has no connections. It gets the workspace's when it is created, or started "
          "after a stop.";
    std::size_t bytes = 0;
    for (std::size_t index = 0; index < lists.size(); ++index) {
      if (!lists[index]) reply.problems.push_back(lists[index].error().text());
      for (const auto& tool : lists[index].value_or(UpstreamTools{}).tools)
        add(args, reply, (*configs)[index].name, tool, bytes);
    }
    call.mask.apply(reply.tools.value);
    for (auto& problem : reply.problems) call.mask.apply(problem);
    co_return reply;
  }

  Task<Result<api::CallTool::Reply>> run(Call& call, api::CallTool args) const {
    const auto configs = connections_of(call, args.sandbox);
    if (!configs) co_return configs.error();
    const auto config = std::ranges::find(*configs, args.connection, &ConnectionConfig::name);
    if (config == configs->end()) {
      co_return Error{Code::not_found, "the sandbox has no connection " + quote(args.connection),
                      "See connection_tools. A sandbox gets connections when it is created, or "
                      "started after a stop."};
    }
    const Caller user = user_of_connections(call, args.sandbox);
    mask_credentials(call, user, *config);
    auto result = co_await broker_.call_tool(user, *config, args.tool, std::move(args.arguments),
                                             std::chrono::seconds(args.timeout_seconds), call.stop);
    if (!result) co_return result.error();
    call.mask.apply(*result);

    api::CallTool::Reply reply{.is_error = member(*result, "isError") == true};
    json::array& content = reply.content.value.get_array();
    if (const auto* blocks = member(*result, "content").if_array())
      std::ranges::transform(*blocks, std::back_inserter(content), &well_formed);
    const json::value& structured = member(*result, "structuredContent");
    if (structured.is_object()) reply.structured_content = structured.get_object();
    if (content.empty() && !structured.is_null())
      content.emplace_back(json::object{{"type", "text"}, {"text", to_text(structured)}});
    co_return reply;
  }

 private:
  // For whom the connections are used. Anyone in the workspace can run code in a shared sandbox, so
  // that code has nobody's own logins and secrets.
  Caller user_of_connections(const Call& call, const std::string& name) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, name);
    if (!call.from_inside || (sandbox && !(*sandbox)->record().shared)) return call.caller;
    return {call.caller.workspace, "(shared sandbox)", call.caller.scope};
  }

  // Both what it has now and what a renewal may bring.
  void mask_credentials(const Call& call, const Caller& user,
                        const ConnectionConfig& config) const {
    const auto values = [&credentials = broker_.credentials, user, config] {
      return credentials.values_for(user, config);
    };
    call.mask.add([before = values()] { return before; });
    call.mask.add(values);
  }

  Result<std::vector<ConnectionConfig>> connections_of(const Call& call,
                                                       const std::string& name) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, name);
    if (!sandbox) return sandbox.error();
    return broker_.of((*sandbox)->record());
  }

  Task<> list_into(Call& call, Caller user, ConnectionConfig config,
                   Result<UpstreamTools>& outcome) const {
    mask_credentials(call, user, config);
    outcome = co_await broker_.list_tools(std::move(user), std::move(config), call.stop);
  }

  Sandboxes& sandboxes_;
  Broker& broker_;
};

}  // namespace

void register_connection_tool_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                                       Broker& broker) {
  dispatcher.add(api::ConnectionToolOperations{}, ConnectionToolHandlers(sandboxes, broker));
}

}  // namespace paddock
