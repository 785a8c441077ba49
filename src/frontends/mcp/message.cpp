#include "frontends/mcp/message.h"

#include <algorithm>

#include "base/text.h"
#include "crypto/base64.h"

namespace paddock::mcp {
namespace {

bool header_says(const http::Headers& headers, std::string_view name, std::string_view expected) {
  constexpr std::string_view prefix = "=?base64?";
  const auto found = headers.find(name);
  if (!found) return false;
  const auto value = trim(*found);
  if (value.size() < prefix.size() + 2 || !value.starts_with(prefix) || !value.ends_with("?=")) {
    return value == expected;
  }
  return from_base64(value.substr(prefix.size(), value.size() - prefix.size() - 2)) == expected;
}

std::optional<Answer> refuse_modern(const Request& request, const http::Headers* headers) {
  const auto refuse = [&](int code, std::string_view text) {
    return error_answer(400, request.id, code, text);
  };
  const json::value& meta = member(request.params, "_meta");
  const auto version = string_of(member(meta, version_key));
  if (version.empty() || !member(meta, capabilities_key).is_object()) {
    return refuse(rpc_error::invalid_params,
                  "params._meta must hold the protocol version and the client's capabilities.");
  }
  if (headers != nullptr && !header_says(*headers, "MCP-Protocol-Version", version)) {
    return refuse(rpc_error::header_mismatch,
                  "MCP-Protocol-Version must equal the version in _meta.");
  }
  if (version != modern_version) {
    Answer answer =
        refuse(rpc_error::unsupported_version, "This protocol version is not supported.");
    answer.message.at("error").as_object()["data"] = {{"supported", supported_versions()},
                                                      {"requested", version}};
    return answer;
  }
  if (headers == nullptr) return std::nullopt;
  if (!header_says(*headers, "Mcp-Method", request.method)) {
    return refuse(rpc_error::header_mismatch, "Mcp-Method must equal the request's method.");
  }
  if (request.method == "tools/call" &&
      !header_says(*headers, "Mcp-Name", string_of(member(request.params, "name")))) {
    return refuse(rpc_error::header_mismatch, "Mcp-Name must equal the tool's name.");
  }
  return std::nullopt;
}

}  // namespace

json::array supported_versions() {
  json::array versions(legacy_versions.begin(), legacy_versions.end());
  versions.emplace(versions.begin(), modern_version);
  return versions;
}

Answer error_answer(int http_status, const json::value& id, int code, std::string_view text) {
  json::object message{{"jsonrpc", "2.0"}};
  if (!id.is_null()) message["id"] = id;
  message["error"] = {{"code", code}, {"message", text}};
  return {http_status, std::move(message)};
}

tl::expected<Request, Answer> read_request(json::value message, const http::Headers* headers) {
  const json::value& id = member(message, "id");
  const bool good_id =
      id.is_int64() || id.is_uint64() || (id.is_string() && string_of(id).size() <= 1024);
  const auto invalid = [&](std::string_view text) {
    return tl::unexpected(
        error_answer(400, good_id ? id : nullptr, rpc_error::invalid_request, text));
  };
  if (string_of(member(message, "jsonrpc")) != "2.0") return invalid("Not a JSON-RPC 2.0 message.");
  json::object& object = message.get_object();
  // A response is not answered.
  if (!object.contains("method") && (object.contains("result") || object.contains("error"))) {
    return tl::unexpected(Answer{});
  }
  if (!member(message, "method").is_string()) return invalid("The method must be a string.");
  if (object.contains("id") && !good_id)
    return invalid("The id must be an integer or a short string.");
  if (const auto& params = member(message, "params"); !params.is_null() && !params.is_object()) {
    return invalid("The params must be an object.");
  }

  Request request{.id = id, .method = text_in(message, "method")};
  request.params = std::move(object["params"]);
  const auto announced = headers != nullptr ? headers->find("MCP-Protocol-Version") : std::nullopt;
  request.modern = !member(member(request.params, "_meta"), version_key).is_null() ||
                   announced.value_or("") >= modern_version;

  if (request.modern && !request.id.is_null()) {
    if (auto refusal = refuse_modern(request, headers)) return tl::unexpected(std::move(*refusal));
  } else if (!request.modern && announced && !is_legacy_version(*announced)) {
    return tl::unexpected(error_answer(400, request.id, rpc_error::invalid_request,
                                       "MCP-Protocol-Version names an unsupported version."));
  }
  return request;
}

}  // namespace paddock::mcp
