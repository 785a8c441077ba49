#include "features/secrets/proxy.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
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
  std::unique_ptr<Upstream> upstream;
  Strings masked;
};

Task<Result<std::string>> SecretProxy::authority_for(const SandboxRecord& record) {
  if (record.own.header_rules.empty()) co_return "";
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
  const TlsContext tls = authority->server_for(to.host);
  auto passage = std::make_shared<Passage>(Passage{sandbox_id, to, server, counted});
  spawn(http::serve_connection(std::move(ends->first),
                               std::bind_front(&SecretProxy::handle, this, std::move(passage)),
                               tls));
  return std::make_shared<Descriptor>(std::move(ends->second));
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

Task<Result<>> SecretProxy::pass_on(Passage& passage, http::Exchange& exchange) const {
  const HostPort& to = passage.to;
  const Socket& client = exchange.peer().socket;
  if (!client.secure())
    co_return Error{Code::denied,
                    to.text() + " is the host of a leased secret, which goes only over TLS",
                    "Use https://."};
  // An address is never sent as a server's name.
  const std::string sni = server_name_of(*client.stream);
  const auto host =
      HostPort::parse(exchange.headers().find("Host").value_or("")).value_or(HostPort{});
  if (sni != (IpAddress::parse(to.host) ? "" : to.host) || host.host != to.host ||
      host.port.value_or(443) != to.port || !exchange.head().target.starts_with('/')) {
    co_return Error{
        Code::denied,
        fmt::format("the connection is to {}, but its TLS name or its request names another host",
                    to.text()),
        "All three must agree."};
  }
  http::Headers headers = exchange.headers();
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
  for (const char* name : {"Host", "Accept-Encoding"}) headers.remove(name);
  headers.lines.insert(headers.lines.begin(),
                       {{"Host", host.text()}, {"Accept-Encoding", "identity"}});

  const http::HangUpWatch watch(exchange);
  const std::stop_callback on_hang_up(watch.token(), [&] { passage.server->abort(); });
  if (!passage.upstream) {
    const auto secured = co_await upstream_.connect(passage.server, to.host);
    if (!secured)
      co_return Error{Code::unavailable, to.text() + ": " + secured.error().cause,
                      "No secret was sent. The gateway must trust the server."};
    passage.upstream = std::make_unique<Upstream>(*secured);
  }
  const auto relayed =
      co_await relay(exchange, std::move(headers), *passage.upstream, {.masked = passage.masked});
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
