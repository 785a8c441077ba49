#include "features/secrets/proxy.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "builtin_images/recipes.h"
#include "egress/http2_relay.h"
#include "features/secrets/header_rules.h"
#include "features/secrets/swap.h"
#include "net/hang_up_watch.h"

namespace paddock {

// One connection of a sandbox, and its twin to the server.
struct SecretProxy::Passage {
  std::string sandbox_id;
  HostPort to;
  std::shared_ptr<Descriptor> server;
  std::shared_ptr<int> counted;
  Socket client;
  std::optional<Error> failure;  // Of the handshake with the server.
  std::unique_ptr<Upstream> upstream;
  Strings masked;
};

Task<Result<std::string>> SecretProxy::authority_for(const SandboxRecord& record) {
  // Chromium reads its authorities as it starts, which is often before any lease.
  if (record.own.header_rules.empty() && !record.image.environment.contains(browser_variable))
    co_return "";
  co_return co_await authority_.certificate();
}

Result<std::shared_ptr<Stream>> SecretProxy::intercept(const std::string& sandbox_id,
                                                       const HostPort& to,
                                                       const std::shared_ptr<Descriptor>& server) {
  const auto is_for_it = [&](const auto& entry) {
    return is_secret_host(entry.second.hosts, to.host, to.port.value_or(443));
  };
  std::optional<Authority>& authority = authority_.loaded();
  if (!authority) return nullptr;
  const SandboxPtr sandbox = registry_.with_id(sandbox_id);
  const bool has_rule = sandbox && headers_for(sandbox->record().own.header_rules, to);
  if (!has_rule && std::ranges::none_of(leases_.proxied(sandbox_id), is_for_it)) return nullptr;
  std::erase_if(open_, [](const auto& entry) { return entry.second.use_count() == 1; });
  const auto counted = open_.try_emplace(sandbox_id, std::make_shared<int>()).first->second;
  if (counted.use_count() > wire::max_outbound_connections)
    return Error{Code::exhausted, "too many connections go through the secret proxy",
                 "Close some."};
  auto ends = make_socket_pair();
  if (!ends) return ends.error();
  const Socket client{std::make_shared<Descriptor>(std::move(ends->first))};
  spawn(serve_passage(std::make_shared<Passage>(Passage{sandbox_id, to, server, counted, client}),
                      authority->server_for(to.host)));
  return std::make_shared<Descriptor>(std::move(ends->second));
}

Task<Result<>> SecretProxy::secure_upstream(Passage& passage, Strings protocols) const {
  if (!passage.upstream && !passage.failure) {
    const Alarm time_limit(after(20s), [&] { passage.server->abort(); });
    const auto secured =
        co_await upstream_.connect(passage.server, passage.to.host, std::move(protocols));
    if (secured) {
      passage.upstream = std::make_unique<Upstream>(*secured);
    } else {
      passage.failure = {Code::unavailable, passage.to.text() + ": " + secured.error().cause,
                         "No secret was sent. The gateway must trust the server."};
    }
  }
  co_return passage.failure ? *passage.failure : Result<>();
}

// The sandbox gets HTTP/2 if the server does, so nothing is ever translated.
Task<std::string> SecretProxy::choose_protocol(Passage& passage, Strings offered) const {
  std::erase_if(offered,
                [](const std::string& name) { return name != "h2" && name != "http/1.1"; });
  const bool takes_older = std::ranges::count(offered, "http/1.1") > 0;
  if (std::ranges::count(offered, "h2") == 0) co_return takes_older ? "http/1.1" : "";
  const auto secured =
      co_await secure_upstream(passage, takes_older ? Strings{"h2", "http/1.1"} : Strings{"h2"});
  if (secured && protocol_of(*passage.upstream->stream) == "h2") co_return "h2";
  if (takes_older) co_return "http/1.1";
  co_return secured ? "" : "h2";  // In which the failure is then explained.
}

Task<> SecretProxy::serve_passage(std::shared_ptr<Passage> passage, TlsContext tls) const {
  if (!co_await http::offer_tls(
          passage->client, tls,
          std::bind_front(&SecretProxy::choose_protocol, this, std::ref(*passage))))
    co_return;
  if (!passage->client.secure() || protocol_of(*passage->client.stream) != "h2")
    co_return co_await http::serve_requests(passage->client,
                                            std::bind_front(&SecretProxy::handle, this, passage));
  // A far server needs a wide window to send quickly, but the gateway must hold what it sends.
  constexpr long most_wide_windows = 12;
  const bool is_wide = passage->counted.use_count() <= most_wide_windows;
  co_await relay_http2(
      {passage->client.stream, passage->upstream ? passage->upstream->stream : nullptr,
       std::bind_front(&SecretProxy::prepare, this, std::ref(*passage)),
       [&] { return passage->masked; }, static_cast<std::int32_t>(is_wide ? mib : 64 * kib)});
}

Task<Result<>> SecretProxy::apply_header_rules(Passage& passage, http::Headers& headers) const {
  const SandboxPtr sandbox = registry_.with_id(passage.sandbox_id);
  if (!sandbox) co_return Result<>();
  const StringMap wanted =
      headers_for(sandbox->record().own.header_rules, passage.to).value_or(StringMap());
  for (const auto& [name, text] : wanted) {
    StringMap secrets;
    for (const auto& secret : secrets_named_in(text)) {
      const auto value =
          co_await leases_.for_header(sandbox->record(), secret, passage.to, passage.masked);
      if (!value) co_return Error{Code::denied, value.error().cause, value.error().remedy};
      if (std::ranges::count(passage.masked, *value) == 0) passage.masked.push_back(*value);
      secrets[secret] = *value;
    }
    const std::string value = with_secrets(text, secrets);
    CO_RETURN_IF_ERROR(check_header(name, value));
    headers.remove(name);
    headers.lines.emplace_back(name, value);
  }
  co_return Result<>();
}

// Checks a request of either protocol, and gives the headers to send.
Task<Result<http::Headers>> SecretProxy::prepare(Passage& passage, http::Head request) const {
  const HostPort& to = passage.to;
  const Socket& client = passage.client;
  if (!client.secure())
    co_return Error{Code::denied,
                    to.text() + " is the host of a leased secret, which goes only over TLS",
                    "Use https://."};
  // An address is never sent as a server's name.
  const std::string sni = server_name_of(*client.stream);
  const auto host = HostPort::parse(request.headers.find("Host").value_or("")).value_or(HostPort{});
  if (sni != (IpAddress::parse(to.host) ? "" : to.host) || host.host != to.host ||
      host.port.value_or(443) != to.port || !request.target.starts_with('/')) {
    co_return Error{
        Code::denied,
        fmt::format("the connection is to {}, but its TLS name or its request names another host",
                    to.text()),
        "All three must agree."};
  }
  http::Headers headers = std::move(request.headers);
  drop_hop_headers(headers);
  const auto forms = swap_placeholders(headers, leases_.proxied(passage.sandbox_id), to);
  if (!forms) co_return forms.error();
  CO_RETURN_IF_ERROR(co_await apply_header_rules(passage, headers));
  // An answer may echo an earlier request too.
  for (const auto& form : *forms) {
    if (std::ranges::count(passage.masked, form) == 0) passage.masked.push_back(form);
  }
  if (passage.masked.size() > 256)
    co_return Error{Code::exhausted, "one connection has carried too many credentials",
                    "Open another."};
  // Compression could hide an echo of a secret.
  for (const char* name : {"Host", "Accept-Encoding", "Sec-WebSocket-Extensions",
                           "Grpc-Accept-Encoding", "Connect-Accept-Encoding"})
    headers.remove(name);
  headers.lines.insert(headers.lines.begin(),
                       {{"Host", host.text()}, {"Accept-Encoding", "identity"}});
  if (headers.media_type().starts_with("application/grpc"))
    headers.lines.emplace_back("Grpc-Accept-Encoding", "identity");
  CO_RETURN_IF_ERROR(co_await secure_upstream(passage, {}));
  co_return headers;
}

Task<Result<>> SecretProxy::pass_on(Passage& passage, http::Exchange& exchange) const {
  const HostPort& to = passage.to;
  const http::HangUpWatch watch(exchange);
  const std::stop_callback on_hang_up(watch.token(), [&] { passage.server->abort(); });
  auto headers = co_await prepare(passage, exchange.head());
  if (!headers) co_return headers.error();
  const auto relayed =
      co_await relay(exchange, std::move(*headers), *passage.upstream, {.masked = passage.masked});
  if (!relayed)
    co_return Error{Code::unavailable, to.text() + ": " + relayed.error().cause, "Try again."};
  co_return relayed;
}

Task<> SecretProxy::handle(std::shared_ptr<Passage> passage, http::Exchange& exchange) const {
  // The two connections end together, and a client then opens another by itself.
  if (passage->upstream && peer_has_closed(*passage->server)) co_return exchange.abort();
  const auto passed = co_await pass_on(*passage, exchange);
  if (!passed || !passage->upstream->reusable) exchange.close_afterwards();
  if (!passed)
    co_await exchange.respond(
        http::text_response(passed.error(), passed.error().code == Code::denied ? 403 : 502));
}

}  // namespace paddock
