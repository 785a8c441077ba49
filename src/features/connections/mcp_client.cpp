#include "features/connections/mcp_client.h"

#include <fmt/format.h>

#include "base/time_limit.h"
#include "base/undo.h"
#include "base/version.h"
#include "features/connections/parameter_headers.h"
#include "net/mcp_versions.h"

namespace paddock {
namespace {

constexpr int max_pages = 100;
constexpr std::size_t max_tools = 2000;
constexpr int max_rounds = 10;

json::object client_info() { return {{"name", "paddock"}, {"version", paddock_version}}; }

Result<json::value> result_of(Result<json::value> response) {
  if (!response) return response;
  if (member(*response, "result").is_object()) return std::move(response->at("result"));
  const json::value& error = member(*response, "error");
  return Error{
      Code::conflict,
      fmt::format("it answered with the error {}: {}", one_line(to_text(member(error, "code")), 20),
                  one_line(string_of(member(error, "message")), 1000)),
      {}};
}

Task<> notify(TransportPtr transport, std::string method, json::object params,
              http::Headers headers) {
  const TimeLimit limit(10s);
  const json::object message{{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
  std::ignore = co_await transport->send(message, std::move(headers), limit.token());
}

}  // namespace

void McpClient::close() {
  if (const auto transport = std::exchange(transport_, nullptr)) transport->close();
}

bool McpClient::mirrors_parameters() const {
  return transport_name_ == "http" && version_ == mcp::modern_version;
}

Task<Result<json::value>> McpClient::exchange(TransportPtr transport, std::string method,
                                              json::object params, http::Headers headers,
                                              std::stop_token stop) {
  const bool modern = version_ == mcp::modern_version;
  if (!version_.empty()) headers.lines.emplace_back("MCP-Protocol-Version", version_);
  if (modern) {
    headers.lines.emplace_back("Mcp-Method", method);
    if (params.contains("name"))
      headers.lines.emplace_back("Mcp-Name", header_value(string_of(params["name"])));
    params["_meta"] = {{mcp::version_key, version_},
                       {mcp::capabilities_key, json::object()},
                       {"io.modelcontextprotocol/clientInfo", client_info()}};
  }
  const std::int64_t id = next_id_++;
  const json::object message{
      {"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", std::move(params)}};
  auto response = co_await transport->send(message, headers, stop);
  // Over modern HTTP, hanging up has said it.
  if (stop.stop_requested() && method == "tools/call" && !mirrors_parameters())
    spawn(notify(transport, "notifications/cancelled", {{"requestId", id}}, headers));
  co_return response;
}

Task<Result<bool>> McpClient::is_modern(TransportPtr transport, std::stop_token stop) {
  version_ = mcp::modern_version;
  // On stdio, a legacy server may say nothing at all, or end.
  const bool is_stdio = transport_name_ == "stdio";
  const TimeLimit patience(is_stdio ? 3s : 1h, stop);
  auto response = co_await exchange(transport, "server/discover", {}, {}, patience.token());
  if (!response && !is_stdio && response.error().code != Code::invalid_argument)
    co_return response.error();
  const json::value said = std::move(response).value_or(nullptr);
  const json::value& versions = member(said, "result").is_object()
                                    ? member(member(said, "result"), "supportedVersions")
                                    : member(member(member(said, "error"), "data"), "supported");
  co_return versions.is_array() &&
      std::ranges::count(versions.get_array(), mcp::modern_version, &string_of) > 0;
}

Task<Result<>> McpClient::initialize(TransportPtr transport, std::stop_token stop) {
  version_.clear();
  const json::object params{{"protocolVersion", mcp::legacy_versions[0]},
                            {"capabilities", json::object()},
                            {"clientInfo", client_info()}};
  const auto result = result_of(co_await exchange(transport, "initialize", params, {}, stop));
  if (!result) co_return result.error();
  version_ = string_of(member(*result, "protocolVersion"));
  if (!mcp::is_legacy_version(version_))
    co_return Error{Code::unavailable, "it speaks the unknown version " + quote(version_),
                    "Upgrade Paddock."};
  const http::Headers headers{{{"MCP-Protocol-Version", version_}}};
  co_await notify(transport, "notifications/initialized", {}, headers);
  co_return Result<>();
}

Task<Result<>> McpClient::connect(std::stop_token stop) {
  const std::stop_callback on_stop(stop, [&] { connected_.notify(); });
  co_await connected_.wait_until([&] { return !connecting_ || stop.stop_requested(); });
  if (stop.stop_requested()) co_return call_cancelled();
  if (transport_ && !transport_->closed()) co_return Result<>();
  connecting_ = true;
  const Undo done([&] {
    connecting_ = false;
    connected_.notify();
  });

  auto transport = co_await open_(stop);
  if (!transport) co_return transport.error();
  Result<bool> modern = false;
  if (transport_name_ != "sse") modern = co_await is_modern(*transport, stop);
  if (modern == false && (*transport)->closed()) transport = co_await open_(stop);
  if (!transport) co_return transport.error();
  Result<> ready = modern ? Result<>() : modern.error();
  if (modern == false) ready = co_await initialize(*transport, stop);
  // A modern server may only have been slow to start.
  if (!ready && ready.error().code == Code::conflict && transport_name_ == "stdio" &&
      co_await is_modern(*transport, stop) == true)
    ready = {};
  if (ready) {
    transport_ = *transport;
  } else {
    (*transport)->close();
  }
  co_return ready;
}

Task<Result<json::value>> McpClient::request(std::string method, json::object params,
                                             http::Headers headers, std::stop_token stop) {
  for (bool again = false;; again = true) {
    CO_RETURN_IF_ERROR(co_await connect(stop));
    const TransportPtr transport = transport_;
    auto response = co_await exchange(transport, method, params, headers, stop);
    if (response || again || response.error().code != Code::not_found)
      co_return result_of(std::move(response));
    transport->close();
  }
}

Task<Result<json::array>> McpClient::list_tools(std::stop_token stop) {
  json::array tools;
  json::object params;
  std::size_t bytes = 0;
  for (int page = 0;
       page < max_pages && tools.size() <= max_tools && bytes <= max_upstream_message_bytes;
       ++page) {
    const auto result = co_await request("tools/list", params, {}, stop);
    if (!result) co_return result.error();
    bytes += to_text(*result).size();
    if (const auto* listed = member(*result, "tools").if_array()) {
      std::ranges::copy_if(*listed, std::back_inserter(tools), [&](const json::value& tool) {
        return !string_of(member(tool, "name")).empty() &&
               (!mirrors_parameters() || parameter_headers(member(tool, "inputSchema"), nullptr));
      });
    }
    params["cursor"] = member(*result, "nextCursor");
    if (!string_of(params["cursor"]).empty() || tools.size() > max_tools) continue;
    schemas_.clear();
    for (const auto& tool : tools) schemas_[text_in(tool, "name")] = member(tool, "inputSchema");
    schemas_due_ = after(5min);
    co_return tools;
  }
  co_return Error{Code::exhausted, "its list of tools goes on past 100 pages, 2,000 tools or 8 MiB",
                  "Tell its maintainer."};
}

Task<Result<json::value>> McpClient::call_tool(std::string name, json::object arguments,
                                               std::stop_token stop) {
  CO_RETURN_IF_ERROR(co_await connect(stop));
  http::Headers headers;
  if (mirrors_parameters()) {
    if (!schemas_.contains(name) || schemas_due_ < Clock::now()) {
      CO_RETURN_IF_ERROR(co_await list_tools(stop));
    }
    if (!schemas_.contains(name))
      co_return Error{Code::not_found, "it has no tool " + quote(name),
                      suggest(name, keys_of(schemas_))};
    headers = parameter_headers(schemas_[name], arguments).value_or(headers);
  }
  json::object params{{"name", name}, {"arguments", std::move(arguments)}};
  for (int round = 0; round < max_rounds; ++round) {
    auto result = co_await request("tools/call", params, headers, stop);
    if (!result || member(*result, "resultType") != "input_required") co_return result;
    // With only a state, the server asks to be called again.
    const auto* questions = member(*result, "inputRequests").if_object();
    if ((questions != nullptr && !questions->empty()) ||
        !member(*result, "requestState").is_string())
      break;
    params["requestState"] = member(*result, "requestState");
  }
  co_return Error{Code::unavailable, "the tool asks for input, which a connection cannot give",
                  "Give it in the arguments, if the tool allows."};
}

}  // namespace paddock
