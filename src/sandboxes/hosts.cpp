#include "sandboxes/hosts.h"

#include "base/ids.h"
#include "base/log.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr std::size_t max_hosts = 100;

std::string key_of(const std::string& workspace, const std::string& name) {
  return SandboxRecord{.workspace = workspace, .host = name}.host_key();
}

Result<> check_kind(const std::string& kind) {
  const Names kinds{host_kind::docker, host_kind::kubernetes, host_kind::machine};
  if (std::ranges::count(kinds, kind) > 0) return {};
  const bool is_reserved = kind.starts_with("azure-container-apps") || kind.starts_with("aca") ||
                           kind.starts_with("custom-http");
  return Error{Code::invalid_argument,
               is_reserved ? "the kind " + quote(kind) + " is reserved, and cannot be used"
                           : "there is no kind " + quote(kind),
               suggest(kind, kinds)};
}

Task<> run_join(Hosts::Joiner on_join, std::string key) {
  const auto joined = co_await on_join(key);
  log("the host {} is online{}", key, joined ? "" : ", but: " + joined.error().cause);
}

}  // namespace

void HostRecord::describe(Fields<HostRecord>& fields) {
  fields.required("name", &HostRecord::name);
  fields.required("id", &HostRecord::id);
  fields.required("kind", &HostRecord::kind);
  fields.optional("token_digest", &HostRecord::token_digest);
  fields.optional("never_sleep", &HostRecord::never_sleep);
  fields.optional("draining", &HostRecord::draining);
  fields.required("traits", &HostRecord::capabilities);
}

std::string HostRecord::new_token() {
  const std::string token = "pdh_" + random_text(40);
  token_digest = sha256(token);
  return token;
}

OperatorClient& Hosts::client(const std::string& key) {
  return clients_.try_emplace(key, key.substr(key.find('/') + 1)).first->second;
}

const HostCapabilities& Hosts::capabilities_of(const SandboxRecord& record) const {
  static const HostCapabilities unknown;
  if (record.host_key().empty()) return local_capabilities_;
  const HostRecord* host = records_.find(record.workspace, record.host);
  return host != nullptr ? host->capabilities : unknown;
}

bool Hosts::online(const std::string& key) const {
  return key.empty() || (introduced_.contains(key) && clients_.at(key).online());
}

Result<> Hosts::expect_open(const SandboxRecord& record) {
  if (record.host_key().empty()) return {};
  const auto host = records_.get(record.workspace, record.host);
  if (!host) return host.error();
  if (host->draining)
    return Error{Code::conflict, "the host " + host->name + " is being drained", "Use another."};
  return online(record.host_key()) ? Result<>() : offline(record.host_key());
}

Task<Result<>> Hosts::add(std::string workspace, HostRecord host) {
  for (const auto& valid : {check_name(host.name), check_kind(host.kind)}) {
    if (!valid) co_return valid;
  }
  const auto permit = co_await changing_.acquire();
  if (host.name == local_host || records_.find(workspace, host.name) != nullptr)
    co_return Error{Code::conflict, "there is a host " + host.name + " already",
                    "Choose another name."};
  host.id = new_id("host");
  const auto added = co_await records_.put(workspace, host.name, host, max_hosts);
  co_return added ? Result<>() : added.error();
}

Task<Result<HostRecord>> Hosts::change(std::string workspace, std::string name,
                                       std::function<void(HostRecord&)> alter) {
  const auto permit = co_await changing_.acquire();
  auto host = records_.get(workspace, name);
  if (!host) co_return host;
  const HostRecord before = *host;
  alter(*host);
  if (encode(*host) != encode(before)) host = co_await records_.put(workspace, name, *host);
  if (host && host->token_digest != before.token_digest)
    client(key_of(workspace, name)).disconnect("the host's token was revoked");
  co_return host;
}

Task<Result<HostRecord>> Hosts::remove(std::string workspace, std::string name) {
  const auto permit = co_await changing_.acquire();
  const auto host = co_await records_.remove(workspace, name);
  if (!host) co_return host;
  client(key_of(workspace, name)).disconnect("the host was removed");
  const Store::Statement forget{"DELETE FROM machines WHERE host = ?", {key_of(workspace, name)}};
  std::ignore = co_await store_.change({forget});
  co_return host;
}

Result<std::pair<std::string, HostRecord>> Hosts::identify(std::string_view authorization) const {
  const std::string digest = sha256(authorization.substr(authorization.find(' ') + 1));
  for (const auto& [where, host] : records_.all()) {
    if (host.token_digest == digest) return std::pair(where.first, host);
  }
  return Error{Code::unauthenticated, "the host's token is not valid",
               "Get another with `paddock host token`."};
}

Task<> Hosts::take_capabilities(std::string workspace, std::string name, Joiner& on_join,
                                HostCapabilities capabilities) {
  const auto saved = co_await change(workspace, name, [&](HostRecord& host) {
    host.capabilities = capabilities;
    host.capabilities.sleeps.why_not = host.never_sleep ? "its host is set never to sleep" : "";
  });
  if (!saved || !on_join) co_return;
  introduced_.insert(key_of(workspace, name));
  spawn(run_join(std::exchange(on_join, nullptr), key_of(workspace, name)));
}

Task<> Hosts::attend(std::string workspace, HostRecord host, std::shared_ptr<Stream> stream,
                     Joiner on_join) {
  // Its token may have ended during the handshake.
  if (records_.get(workspace, host.name).value_or(HostRecord{}).token_digest != host.token_digest)
    co_return stream->abort();
  const std::string key = key_of(workspace, host.name);
  introduced_.erase(key);
  const Error reason = co_await client(key).attend(
      std::move(stream),
      std::bind_front(&Hosts::take_capabilities, this, workspace, host.name, std::ref(on_join)));
  if (!online(key)) log("the host {} is offline: {}", key, reason.cause);
}

}  // namespace paddock
