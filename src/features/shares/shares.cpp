#include "features/shares/shares.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "net/hang_up_watch.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::size_t max_shares = 64;
constexpr std::size_t label_length = 26;  // 130 bits.
constexpr int max_requests = 1024;  // So that one share cannot take all the gateway's connections.
constexpr std::size_t max_idle_connections = 64;
// Short, since a server with one thread serves nobody else while it waits on an idle connection.
constexpr auto idle_limit = 500ms;
constexpr Milliseconds service_wait = 60s;
constexpr Milliseconds sign_in_link_lifetime = 1h;
constexpr Milliseconds session_lifetime = 12h;
constexpr auto sign_in_path = "/.paddock/sign-in?";
constexpr auto cookie_name = "paddock_share";

struct StoredShares {
  std::vector<Share> all;

  static void describe(Fields<StoredShares>& fields) {
    fields.optional("shares", &StoredShares::all);
  }
};

// Removes every header that holds an API key, and gives the last.
std::string take_key(http::Headers& headers, const Accounts& accounts) {
  std::string key;
  std::erase_if(headers.lines, [&](const auto& line) {
    const std::string name = lowercase(line.first);
    const bool is_ours =
        name == "authorization" && (line.second.find(key_prefix) != std::string::npos ||
                                    accounts.identify(line.second, std::nullopt));
    if (is_ours) key = line.second;
    if (name == "paddock-key") key = "Bearer " + line.second;
    return is_ours || name == "paddock-key";
  });
  return key;
}

void add_forwarded(http::Headers& headers, const Forwarded& forwarded,
                   const std::string& host_header) {
  std::erase_if(headers.lines, [](const auto& line) {
    const std::string name = lowercase(line.first);
    return name == "host" || name == "forwarded" || name == "x-real-ip" ||
           name.starts_with("x-forwarded-");
  });
  const std::string host = forwarded.origin.authority.text();
  headers.lines.insert(headers.lines.begin(), {{"Host", host_header.empty() ? host : host_header},
                                               {"X-Forwarded-Host", host},
                                               {"X-Forwarded-Proto", forwarded.origin.scheme},
                                               {"X-Forwarded-For", forwarded.client}});
}

Task<Result<std::unique_ptr<Upstream>>> with_tls(std::shared_ptr<Stream> plain) {
  static const TlsContext tls = TlsContext::for_client_that_trusts_anyone();
  const Alarm time_limit(after(30s), [&] { plain->abort(); });
  const auto secured = co_await tls.connect(plain, "localhost");
  if (!secured) co_return secured.error();
  co_return std::make_unique<Upstream>(*secured);
}

// Only such a request can be repeated, and leaves nothing behind that could pass for the next
// one's.
bool is_plain(const http::Exchange& exchange) {
  return exchange.method() == "GET" && !exchange.has_body();
}

// All shares are one site to a browser, so it sends the cookie for a sibling's page too.
bool from_elsewhere(const http::Headers& headers, const Origin& own) {
  const auto origin = headers.find("Origin");
  return origin && Origin::parse(*origin).value_or(Origin{}).authority.host != own.authority.host;
}

}  // namespace

void Share::describe(Fields<Share>& fields) {
  fields.required("port", &Share::port);
  fields.required("label", &Share::label);
  fields.optional("private", &Share::is_private);
}

std::vector<Share> shares_of(const SandboxRecord& record) {
  return record.feature_data<StoredShares>().all;
}

void Shares::load() {
  for (const auto& sandbox : sandboxes_.registry.all()) on_change({}, sandbox->record());
}

void Shares::on_change(const SandboxRecord& before, const SandboxRecord& after) {
  for (const Share& share : shares_of(before)) sandbox_by_label_.erase(share.label);
  if (after.status == Status::deleted) return;
  for (const Share& share : shares_of(after)) {
    sandbox_by_label_[share.label] = after.id;
    // Fewer people may enter now.
    if (share.is_private && before.shared && !after.shared) cut(share.label);
  }
}

void Shares::add_to_view(const SandboxRecord& record, const Call& call, SandboxView& view) const {
  // A public share's URL is all that it takes to use it.
  if (call.caller.scope < Scope::sandboxes || record.status == Status::deleted) return;
  for (const Share& share : shares_of(record))
    view.shares.push_back(
        {share.port, addresses_.of(share.label).text(), share.is_private ? "private" : "public"});
}

// Vite refuses a Host that it was not told of.
StringMap Shares::variables(const SandboxRecord& /*record*/) const {
  const std::string& domain = addresses_.base.authority.host;
  if (domain == "localhost") return {};
  return {{"__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS", "." + domain}};
}

Task<Result<Share>> Shares::open(SandboxPtr sandbox, std::int64_t port,
                                 std::optional<ShareAccess> access) {
  Share share{port, random_text(label_length)};
  bool narrowed = false;
  const auto saved =
      co_await sandboxes_.amend(std::move(sandbox), [&](SandboxRecord& record) -> Result<> {
        auto shares = shares_of(record);
        auto found = std::ranges::find(shares, port, &Share::port);
        if (found == shares.end()) found = shares.insert(found, share);
        if (shares.size() > max_shares)
          return Error{Code::exhausted, fmt::format("{} has {} shares", record.name, max_shares),
                       "Close one."};
        narrowed = !found->is_private && access == ShareAccess::private_to_workspace;
        if (access) found->is_private = access == ShareAccess::private_to_workspace;
        share = *found;
        record.set_feature_data(StoredShares{shares});
        return {};
      });
  if (!saved) co_return saved.error();
  if (narrowed) cut(share.label);
  co_return share;
}

Task<Result<bool>> Shares::close(SandboxPtr sandbox, std::int64_t port) {
  std::string label;
  const auto saved = co_await sandboxes_.amend(std::move(sandbox), [&](SandboxRecord& record) {
    auto shares = shares_of(record);
    if (const auto found = std::ranges::find(shares, port, &Share::port); found != shares.end()) {
      label = found->label;
      shares.erase(found);
    }
    record.set_feature_data(StoredShares{shares});
    return Result<>();
  });
  if (!saved) co_return saved.error();
  cut(label);
  co_return !label.empty();
}

void Shares::cut(const std::string& label) {
  if (const auto entry = traffic_.extract(label)) entry.mapped()->cut.request_stop();
}

std::shared_ptr<Shares::Traffic> Shares::traffic_of(const std::string& label) {
  auto& traffic = traffic_[label];
  if (!traffic) spawn(retire(label, traffic = std::make_shared<Traffic>()));
  return traffic;
}

// Closes idle connections, and ends once only we and the map know the traffic.
Task<> Shares::retire(std::string label, std::shared_ptr<Traffic> traffic) {
  while (!traffic->cut.stop_requested()) {
    co_await sleep_for(idle_limit);
    if (Clock::now() < traffic->last_used + idle_limit) continue;
    traffic->idle.clear();
    if (traffic.use_count() == 2 && !traffic->cut.stop_requested()) cut(label);
  }
}

std::string Shares::sign_in_url(const Share& share, const Caller& caller) const {
  return addresses_.of(share.label).text() + sign_in_path +
         signer_.sign("share-link:" + share.label, accounts_.claims_of(caller),
                      unix_ms() + sign_in_link_lifetime.count());
}

http::Response Shares::sign_in(const http::Exchange& exchange, const Share& share,
                               const Origin& origin) const {
  const std::string& target = exchange.head().target;
  const auto claims =
      signer_.verify("share-link:" + share.label, target.substr(target.find('?') + 1), unix_ms());
  if (!claims) return http::text_response(claims.error());
  if (!accounts_.caller_in(*claims)) {
    return http::text_response(
        {Code::denied, "the key that made this link has ended", "Ask for a new link."});
  }
  const auto cookie = fmt::format("{}={}; Path=/; HttpOnly; SameSite=Lax{}", cookie_name,
                                  signer_.sign("share:" + share.label, claims->as_object(),
                                               unix_ms() + session_lifetime.count()),
                                  origin.scheme == "https" ? "; Secure" : "");
  return {303,
          {{{"Location", "/"},
            {"Set-Cookie", cookie},
            {"Cache-Control", "no-store"},
            {"Referrer-Policy", "no-referrer"}}}};
}

// Our credentials are taken out of every request, so that the app never sees one.
std::optional<std::stop_token> Shares::admit_request(http::Headers& headers,
                                                     const SandboxRecord& record,
                                                     const Share& share,
                                                     const Origin& origin) const {
  const std::string key = take_key(headers, accounts_);
  std::vector<Result<Caller>> callers;
  for (auto& [name, value] : headers.lines) {
    if (value.find(cookie_name) == std::string::npos || lowercase(name) != "cookie") continue;
    for (const auto& token : take_cookie(value, cookie_name)) {
      const auto claims = signer_.verify("share:" + share.label, token, unix_ms());
      if (claims && !from_elsewhere(headers, origin))
        callers.push_back(accounts_.caller_in(*claims));
    }
  }
  if (!share.is_private) return std::stop_token();
  // A service worker would see later sign-in links, and could keep them from us.
  if (headers.find("Service-Worker")) return std::nullopt;
  callers.push_back(accounts_.identify(key, std::nullopt));
  for (const auto& caller : callers) {
    if (!caller || !caller->reaches(record.workspace, record.audience()) ||
        caller->scope < Scope::sandboxes)
      continue;
    if (const auto revocation = accounts_.revocation(*caller)) return *revocation;
  }
  return std::nullopt;
}

Task<> Shares::serve_request(http::Exchange& exchange, std::string label, Forwarded forwarded) {
  const auto owner = sandbox_by_label_.find(label);
  if (owner == sandbox_by_label_.end())
    co_return co_await exchange.respond(http::text_response(
        {Code::not_found, "nothing is shared here", "The share may have been closed."}));
  const SandboxPtr sandbox = sandboxes_.registry.with_id(owner->second);
  const auto shares = shares_of(sandbox->record());
  const Share& share = *std::ranges::find(shares, label, &Share::label);
  if (exchange.head().target.starts_with(sign_in_path))
    co_return co_await exchange.respond(sign_in(exchange, share, forwarded.origin));

  http::Headers headers = exchange.headers();
  const auto admitted = admit_request(headers, sandbox->record(), share, forwarded.origin);
  if (!admitted) {
    co_return co_await exchange.respond(
        http::text_response({Code::unauthenticated, "this share is private",
                             "Open the sign-in link that `paddock share` gives, or send an API key "
                             "in Authorization or Paddock-Key."}));
  }
  if (sandbox->open_handles >= max_requests) {
    co_return co_await exchange.respond(http::text_response(
        {Code::unavailable, "the sandbox has too many open requests", "Try again."}));
  }
  const auto passed = co_await pass_on(exchange, std::move(headers), sandbox, {share.port, label},
                                       std::move(forwarded), *admitted);
  if (!passed)
    co_await exchange.respond(http::text_response(
        passed.error(), sandbox->record().status == Status::running ? 502 : 503));
}

Task<Result<>> Shares::pass_to_port(http::Exchange& exchange, http::Headers headers,
                                    SandboxPtr sandbox, PortServer server, Forwarded forwarded) {
  if (sandbox->open_handles >= max_requests)
    co_return Error{Code::exhausted, "the sandbox has too many open requests", "Try again."};
  take_key(headers, accounts_);
  co_return co_await pass_on(exchange, std::move(headers), std::move(sandbox), std::move(server),
                             std::move(forwarded), {});
}

Task<Result<std::unique_ptr<Upstream>>> Shares::connect(const SandboxHandle& handle,
                                                        PortServer server,
                                                        std::stop_token stop) const {
  const std::int64_t port = server.port;
  const Sandbox& sandbox = *handle.sandbox();
  const bool declared = std::ranges::count(services_of(sandboxes_.profiles, sandbox.record()), port,
                                           &Service::port) > 0;
  const Deadline limit = after(service_wait);
  while (true) {
    // A service that has just ended gets a moment, since we may not have heard of that yet.
    const bool expected =
        sandbox.setup.under_way() || (declared && sandbox.setup.phase != wire::SetupPhase::failed);
    const auto channel = handle.open();
    const auto connected =
        co_await wire::call(channel, wire::ConnectPort{port, expected ? 1000 : 0}, {.stop = stop});
    if (connected && server.speaks_tls) co_return co_await with_tls(channel);
    if (connected) co_return std::make_unique<Upstream>(channel);
    if (connected.error().code != Code::not_found) co_return connected.error();
    if (!sandbox.setup.under_way() || Clock::now() > limit) break;
  }
  co_return Error{Code::unavailable, fmt::format("nothing listens on port {} in the sandbox", port),
                  declared ? "Its service is not running: see `paddock logs`."
                           : "Start a server there, on localhost or 0.0.0.0. As a service it would "
                             "be started by itself."};
}

Task<Result<>> Shares::pass_on(http::Exchange& exchange, http::Headers headers, SandboxPtr sandbox,
                               PortServer server, Forwarded forwarded, std::stop_token revoked) {
  drop_hop_headers(headers);
  add_forwarded(headers, forwarded, server.host_header);
  const auto traffic = traffic_of(server.label);
  const http::HangUpWatch watch(exchange);
  const std::stop_source stop;
  const auto end = [&] {
    exchange.abort();
    stop.request_stop();
  };
  const std::stop_callback on_cut(traffic->cut.get_token(), end);
  const std::stop_callback on_hang_up(watch.token(), end);
  const std::stop_callback on_revocation(revoked, end);
  const auto handle = co_await sandboxes_.acquire_running(sandbox, stop.get_token());
  if (!handle) co_return handle.error();

  const auto adjust = [&](http::Headers& answered) {
    for (auto& [name, value] : answered.lines) {
      if (name.size() == 8 && lowercase(name) == "location")
        value = keep_inside(value, forwarded.origin, server.port, sandbox->record().name);
    }
  };
  // The server may close an idle connection just as we use it, so only what can be repeated takes
  // one.
  const bool poolable = is_plain(exchange) && !server.speaks_tls;
  for (bool reuse = poolable;; reuse = false) {
    auto& idle = traffic->idle;
    while (!idle.empty() && !dynamic_cast<wire::Channel&>(*idle.back()->stream).quiet())
      idle.pop_back();
    reuse = reuse && !idle.empty();
    Result<std::unique_ptr<Upstream>> upstream;
    if (reuse) {
      upstream = std::move(idle.back());
      idle.pop_back();
    } else {
      upstream = co_await connect(*handle, server, stop.get_token());
    }
    if (!upstream) co_return upstream.error();

    const std::stop_callback on_stop(stop.get_token(),
                                     [channel = (*upstream)->stream] { channel->abort(); });
    const auto relayed = co_await relay(exchange, headers, **upstream, {adjust});
    traffic->last_used = Clock::now();
    if ((*upstream)->reusable && poolable && idle.size() < max_idle_connections)
      idle.push_back(std::move(*upstream));
    if (relayed) co_return relayed;
    if (reuse) continue;
    co_return Error{
        Code::unavailable,
        fmt::format("the server on port {} gave no answer: {}", server.port, relayed.error().cause),
        "Check that it speaks plain HTTP."};
  }
}

}  // namespace paddock
