// The tools of connected servers, as a sandbox has them.

#include <fmt/format.h>

#include "crypto/base64.h"
#include "operations/catalog.h"
#include "operations/masking.h"
#include "operations/services.h"

namespace paddock {
namespace {

constexpr std::size_t schema_budget = 24'000;
constexpr std::size_t max_listed = 300;

// For whom the connections are used. Anyone in the workspace can run code in a shared sandbox, so
// that code has nobody's own logins and secrets.
Caller user_of_connections(const Call& call, const std::string& name) {
  const auto sandbox = call.sandboxes.registry.find(call.caller, name);
  if (!call.from_inside || (sandbox && !(*sandbox)->record.shared)) return call.caller;
  return {call.caller.workspace, "(shared sandbox)", call.caller.scope};
}

// Both what it has now and what a renewal may bring.
void mask_credentials(const Call& call, const Caller& user, const ConnectionConfig& config) {
  const auto values = [&credentials = call.services.broker.credentials, user, config] {
    return credentials.values_for(user, config);
  };
  call.mask.add([before = values()] { return before; });
  call.mask.add(values);
}

Result<std::vector<ConnectionConfig>> connections_of(const Call& call, const std::string& name) {
  const auto sandbox = call.sandboxes.registry.find(call.caller, name);
  if (!sandbox) return sandbox.error();
  return call.services.broker.of((*sandbox)->record);
}

struct ListTools : InSandbox {
  static constexpr OperationInfo info{.name = "connection_tools",
                                      .summary =
                                          "Find the tools of the MCP servers that the workspace "
                                          "has connected, with their input schemas.",
                                      .route = "POST /v1/sandboxes/{sandbox}/connections/tools",
                                      .effect = Effect::fetches};
  std::string query;

  struct Reply {
    Document tools{json::array()};
    Strings problems;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("tools", &Reply::tools,
                      "Each with connection, name, description and input_schema.");
      fields.optional("problems", &Reply::problems, "Of the connections that gave no list.");
      fields.optional("note", &Reply::note, "That schemas or tools were left out.");
    }
  };

  static void describe(Fields<ListTools>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("query", &ListTools::query,
                  "Words that must all be in a tool's connection, name or description.")
        .max_bytes(200);
  }

  static Task<> list_into(Call& call, Caller user, ConnectionConfig config,
                          Result<UpstreamTools>& outcome) {
    mask_credentials(call, user, config);
    outcome =
        co_await call.services.broker.list_tools(std::move(user), std::move(config), call.stop);
  }

  void add(Reply& reply, const std::string& connection, const json::value& tool,
           std::size_t& bytes) const {
    const auto description = string_of(member(tool, "description"));
    const std::string all = lowercase(
        fmt::format("{} {} {}", connection, string_of(member(tool, "name")), description));
    if (!std::ranges::all_of(split(query, ' '), [&](auto word) {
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

  static Task<Result<Reply>> run(Call& call, ListTools args) {
    const auto configs = connections_of(call, args.sandbox);
    if (!configs) co_return configs.error();
    std::vector<Result<UpstreamTools>> lists(configs->size());
    std::vector<Task<>> asking;
    asking.reserve(lists.size());
    for (std::size_t index = 0; index < lists.size(); ++index)
      asking.push_back(list_into(call, user_of_connections(call, args.sandbox), (*configs)[index],
                                 lists[index]));
    co_await all_of(std::move(asking));

    Reply reply;
    if (lists.empty())
      reply.note =
          "This sandbox has no connections. It gets the workspace's when it is created, or started "
          "after a stop.";
    std::size_t bytes = 0;
    for (std::size_t index = 0; index < lists.size(); ++index) {
      if (!lists[index]) reply.problems.push_back(lists[index].error().text());
      for (const auto& tool : lists[index].value_or(UpstreamTools{}).tools)
        args.add(reply, (*configs)[index].name, tool, bytes);
    }
    call.mask.apply(reply.tools.value);
    for (auto& problem : reply.problems) call.mask.apply(problem);
    co_return reply;
  }
};

// One malformed block would make a client drop the whole answer, so each is built anew.
json::object well_formed(const json::value& block) {
  const auto text = [&](const char* key) { return string_of(member(block, key)); };
  if (text("type") == "image" && from_base64(text("data")) &&
      text("mimeType").starts_with("image/"))
    return {{"type", "image"}, {"data", text("data")}, {"mimeType", text("mimeType")}};
  return {{"type", "text"},
          {"text", text("type") == "text" ? std::string(text("text")) : to_text(block)}};
}

struct CallTool : InSandbox {
  static constexpr OperationInfo info{
      .name = "connection_call",
      .summary = "Call a tool that connection_tools has listed. The gateway signs the call in.",
      .route = "POST /v1/sandboxes/{sandbox}/connections/call",
      .effect = Effect::runs,
      .any_code = false};
  std::string connection;
  std::string tool;
  json::object arguments;
  std::int64_t timeout_seconds = 120;

  struct Reply {
    Document content{json::array()};
    json::object structured_content;
    bool is_error = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("content", &Reply::content,
                      "Text and image blocks. Any other kind comes as its JSON, in a text block.");
      fields.optional("structured_content", &Reply::structured_content,
                      "If the tool gave an object.");
      fields.optional("is_error", &Reply::is_error, "The tool ran, and failed.");
    }
  };

  static void describe(Fields<CallTool>& fields) {
    InSandbox::describe(fields);
    fields.required("connection", &CallTool::connection, "Its name.").max_bytes(63);
    fields.required("tool", &CallTool::tool, "The tool's name.").max_bytes(1000);
    fields.optional("arguments", &CallTool::arguments, "As its input schema says.")
        .max_bytes(4 * mib);
    fields.optional("timeout_seconds", &CallTool::timeout_seconds, "Default 120.").range(1, 3600);
  }

  static Task<Result<Reply>> run(Call& call, CallTool args) {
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
    auto result = co_await call.services.broker.call_tool(
        user, *config, args.tool, std::move(args.arguments),
        std::chrono::seconds(args.timeout_seconds), call.stop);
    if (!result) co_return result.error();
    call.mask.apply(*result);

    Reply reply{.is_error = member(*result, "isError") == true};
    json::array& content = reply.content.value.get_array();
    if (const auto* blocks = member(*result, "content").if_array())
      std::ranges::transform(*blocks, std::back_inserter(content), &well_formed);
    const json::value& structured = member(*result, "structuredContent");
    if (structured.is_object()) reply.structured_content = structured.get_object();
    if (content.empty() && !structured.is_null())
      content.emplace_back(json::object{{"type", "text"}, {"text", to_text(structured)}});
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> relay_operations() { return {declare<ListTools>(), declare<CallTool>()}; }

}  // namespace paddock
