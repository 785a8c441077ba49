#include "frontends/e2b/ports.h"

#include <algorithm>

#include "crypto/sha256.h"
#include "frontends/e2b/connect_protocol.h"
#include "frontends/e2b/file_transfers.h"
#include "frontends/e2b/interpreter.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/settings.h"
#include "frontends/e2b/tokens.h"

namespace paddock::e2b {
namespace {

constexpr std::int64_t interpreter_port = 49'999;
// Those below are the guest's own.
constexpr std::int64_t lowest_port = 3;
constexpr std::int64_t shortest_time_after_resume = 300;
constexpr auto access_header = "X-Access-Token";
constexpr auto traffic_header = "E2B-Traffic-Access-Token";

bool resumes_by_itself(const SandboxRecord& record) {
  return record.status == Status::stopped && record.memory &&
         settings_of(record).value_or(SandboxSettings{}).auto_resume;
}

// For someone who has been let in. Gives whether the sandbox answers now.
Task<Result<bool>> wake(Session session, SandboxPtr sandbox) {
  if (sandbox->is_locked() && sandbox->record().own.on_expiry)
    std::ignore = co_await has_left(sandbox);
  if (!resumes_by_itself(sandbox->record())) co_return answers_at_ports(sandbox->record());
  const std::int64_t seconds =
      settings_of(sandbox->record()).value_or(SandboxSettings{}).timeout_seconds;
  CO_RETURN_IF_ERROR(
      co_await resume(std::move(session), sandbox, std::max(seconds, shortest_time_after_resume)));
  co_return true;
}

// If it does not, this has said so.
Task<bool> wake_for(const Visit& visit) {
  const auto awake = co_await wake(visit, visit.sandbox);
  if (awake.value_or(false)) co_return true;
  co_await visit.exchange.respond(
      awake ? sandbox_not_found(secret_id(visit.services.signer, visit.record()))
            : error_response(awake.error()));
  co_return false;
}

// Empty if the request may pass.
std::optional<http::Response> traffic_refusal(const Services& services, const SandboxRecord& record,
                                              const http::Headers& headers) {
  if (settings_of(record).value_or(SandboxSettings{}).public_traffic != false) return std::nullopt;
  if (same_secret(headers.find(traffic_header).value_or(""),
                  traffic_token(services.signer, record)))
    return std::nullopt;
  return error_response({Code::denied, "the sandbox's ports need its traffic access token",
                         "Send it in the header E2B-Traffic-Access-Token."});
}

// The SDK for JavaScript sends no token to manage contexts. Those calls run no code of the
// caller's, and are taken from whoever has the whole id, unless that is a web page.
Result<Caller> caller_without_token(const Services& services, const SandboxRecord& record,
                                    const http::Headers& headers) {
  const Error refusal{Code::unauthenticated, "the access token is missing",
                      "Connect to the sandbox."};
  if (headers.find("Origin") || headers.find("Sec-Fetch-Site") ||
      traffic_refusal(services, record, headers))
    return refusal;
  for (const auto& token : issued_tokens(services, record)) {
    if (auto caller = holder_of_token(services, record, token)) return caller;
  }
  return refusal;
}

Task<> serve_stream(Visit& visit, StreamMethod method, json::value keepalive) {
  RpcStream stream(visit.exchange, keepalive);
  auto outcome = co_await method(visit, stream);
  if (outcome || stream.gone().stop_requested() || !co_await has_left(visit.sandbox))
    co_return co_await stream.end(std::move(outcome));
  // An SDK learns of a sandbox's end from a stream that is cut off.
  if (visit.exchange.streaming()) co_return visit.exchange.abort();
  co_await visit.exchange.respond(sandbox_not_found(""));
}

Task<> serve_unary(Visit& visit, UnaryMethod method) {
  auto outcome = co_await read_json(visit.exchange);
  if (outcome) outcome = co_await method(visit, std::move(*outcome));
  const bool is_gone = !outcome && co_await has_left(visit.sandbox);
  co_await visit.exchange.respond(is_gone ? sandbox_not_found("") : unary_response(outcome));
}

Task<> serve_envd(Visit& visit) {
  http::Exchange& exchange = visit.exchange;
  const Strings& path = exchange.target().segments;
  if (path == Strings{"health"}) return exchange.respond(no_content());
  if (path == Strings{"files"}) return serve_files(visit);
  const std::string type = exchange.headers().media_type();
  if (path.size() == 2 && exchange.method() == "POST" &&
      (path[0] == "process.Process" || path[0] == "filesystem.Filesystem")) {
    const RpcService& service =
        path[0] == "process.Process" ? process_service() : filesystem_service();
    if (service.unary.contains(path[1]) && type == "application/json")
      return serve_unary(visit, service.unary.at(path[1]));
    if (service.streams.contains(path[1]) && type == "application/connect+json")
      return serve_stream(visit, service.streams.at(path[1]), service.keepalive);
  }
  return exchange.respond(unary_response(not_offered(
      one_line(exchange.method() + " " + Target{path}.text() + (type.empty() ? "" : " as " + type),
               200),
      "It speaks the JSON that E2B's SDKs send.")));
}

Task<> serve_own_port(const Services& services, http::Exchange& exchange, SandboxPtr sandbox,
                      std::int64_t port) {
  if (auto parsed = exchange.parse_target(); !parsed)
    co_return co_await exchange.respond(error_response(parsed.error()));
  const SandboxRecord& record = sandbox->record();
  const Strings& path = exchange.target().segments;
  const auto token = exchange.headers().find(access_header);
  if (port == envd_port && !token && path == Strings{"files"} &&
      !exchange.target().parameter("signature").empty())
    co_return co_await serve_signed_files(services, exchange, {sandbox});

  const bool needs_no_token = port == interpreter_port && !path.empty() && path[0] == "contexts";
  const auto caller = !token && needs_no_token
                          ? caller_without_token(services, record, exchange.headers())
                          : holder_of_token(services, record, token.value_or(""));
  if (!caller && !answers_at_ports(record))
    co_return co_await exchange.respond(sandbox_not_found(secret_id(services.signer, record)));
  const bool asks_health = path == Strings{"health"};
  if (!caller && !asks_health) {
    co_return co_await exchange.respond(path.size() == 2 && port == envd_port
                                            ? unary_response(caller.error())
                                            : error_response(caller.error()));
  }
  Visit visit{{services, caller.value_or(Caller{})}, exchange, sandbox};
  if (!co_await wake_for(visit)) co_return;
  if (port == envd_port) co_return co_await serve_envd(visit);
  if (asks_health) co_return co_await exchange.respond(http::json_response(200, "OK"));
  co_await serve_interpreter(visit);
}

Task<> serve_servers_port(const Services& services, http::Exchange& exchange, SandboxPtr sandbox,
                          PortAddress address, Forwarded forwarded) {
  const auto settings = settings_of(sandbox->record());
  if (!settings || address.port < lowest_port || address.port > UINT16_MAX) {
    co_return co_await exchange.respond(error_response(
        {Code::denied, "that port of the sandbox is not open to the outside",
         "Only a sandbox that was created through E2B's API has all ports from 3 on open. Use "
         "`paddock share`."}));
  }
  if (auto refusal = traffic_refusal(services, sandbox->record(), exchange.headers()))
    co_return co_await exchange.respond(std::move(*refusal));
  if (!co_await wake_for({owner_of(services, sandbox->record()), exchange, sandbox})) co_return;

  http::Headers headers = exchange.headers();
  for (const char* name : {traffic_header, "E2b-Sandbox-Id", "E2b-Sandbox-Port"})
    headers.remove(name);
  // An app may have its own use for a header of that name.
  if (holder_of_token(services, sandbox->record(), headers.find(access_header).value_or("")))
    headers.remove(access_header);
  const std::string port = std::to_string(address.port);
  PortServer server{address.port, port + "-" + address.id,
                    std::ranges::count(settings->https_ports, address.port) > 0,
                    settings->host_header};
  constexpr std::string_view port_mark = "${PORT}";
  if (const auto at = server.host_header.find(port_mark); at != std::string::npos)
    server.host_header.replace(at, port_mark.size(), port);
  const auto passed = co_await services.shares.pass_to_port(
      exchange, std::move(headers), sandbox, std::move(server), std::move(forwarded));
  if (passed) co_return;
  if (passed.error().code == Code::exhausted)
    co_return co_await exchange.respond(error_response(passed.error()));
  if (co_await has_left(sandbox))
    co_return co_await exchange.respond(sandbox_not_found(address.id));
  co_await exchange.respond(
      http::json_response(502, {{"sandboxId", address.id},
                                {"message", "The sandbox is running but port is not open"},
                                {"port", address.port},
                                {"code", 502},
                                {"detail", passed.error().cause}}));
}

// An SDK goes on with the name that it was told to connect to. That counts only with a token.
SandboxPtr sandbox_of_token(const Services& services, const std::string& name,
                            const http::Headers& headers) {
  const auto token = headers.find(access_header);
  if (!token) return nullptr;
  for (const SandboxPtr& sandbox : services.sandboxes.registry.all()) {
    const SandboxRecord& record = sandbox->record();
    if ((record.name == name || record.id.ends_with(name)) &&
        holder_of_token(services, record, *token))
      return sandbox;
  }
  return nullptr;
}

struct Signatory {
  SandboxPtr sandbox;
  Caller caller;
};

Task<Result<Signatory>> find_signatory(const Services& services, const http::Exchange& exchange,
                                       std::vector<SandboxPtr> candidates) {
  constexpr int sandboxes_at_once = 50;
  const Target& target = exchange.target();
  const SignedPath signed_path{
      target.parameter("path"), exchange.method() == "POST" ? "write" : "read",
      target.parameter("username"), target.parameter("signature_expiration")};
  // Someone who pastes a URL together may leave a plus as it is.
  std::string signature = target.parameter("signature");
  std::ranges::replace(signature, ' ', '+');
  if (!signed_path.expiry.empty() &&
      parse_integer(signed_path.expiry).value_or(0) < unix_ms() / 1000)
    co_return Error{Code::unauthenticated, "signature is already expired", {}};
  for (int count = 1; const SandboxPtr& sandbox : candidates) {
    for (const auto& token : issued_tokens(services, sandbox->record())) {
      if (!same_secret(signature, signature_of(signed_path, token))) continue;
      const auto caller = holder_of_token(services, sandbox->record(), token);
      if (!caller) co_return caller.error();
      co_return Signatory{sandbox, *caller};
    }
    if (++count % sandboxes_at_once == 0) co_await sleep_for(0s);
  }
  co_return Error{Code::unauthenticated, "invalid signature", {}};
}

}  // namespace

Task<> serve_signed_files(const Services& services, http::Exchange& exchange,
                          std::vector<SandboxPtr> candidates) {
  // The signature is all that it takes, so any page may use one.
  const http::Headers for_pages{{{"Access-Control-Allow-Origin", "*"}}};
  if (exchange.method() == "OPTIONS") {
    http::Response allowed{204, for_pages};
    allowed.headers.lines.emplace_back("Access-Control-Allow-Headers",
                                       "Content-Type, Content-Encoding, Range");
    co_return co_await exchange.respond(std::move(allowed));
  }
  const auto signatory = co_await find_signatory(services, exchange, std::move(candidates));
  if (!signatory) co_return co_await exchange.respond(error_response(signatory.error()));
  Visit visit{{services, signatory->caller}, exchange, signatory->sandbox};
  if (co_await wake_for(visit)) co_await serve_files(visit, for_pages);
}

Task<> serve_port(const Services& services, http::Exchange& exchange, PortAddress address,
                  Forwarded forwarded) {
  SandboxPtr sandbox = sandbox_with_secret_id(services, address.id);
  const bool is_own_port = address.port == envd_port || address.port == interpreter_port;
  if (!sandbox && is_own_port) sandbox = sandbox_of_token(services, address.id, exchange.headers());
  if (!sandbox) return exchange.respond(sandbox_not_found(address.id));
  if (is_own_port) return serve_own_port(services, exchange, std::move(sandbox), address.port);
  return serve_servers_port(services, exchange, std::move(sandbox), std::move(address),
                            std::move(forwarded));
}

}  // namespace paddock::e2b
