#include "frontends/e2b/tokens.h"

#include <fmt/core.h>

#include <algorithm>

#include "crypto/base64.h"
#include "crypto/sha256.h"

namespace paddock::e2b {
namespace {

constexpr std::string_view id_prefix = "sbx_";
constexpr std::size_t secret_digits = 24;
constexpr std::size_t max_holders = 16;

// Those who have a token, besides the sandbox's creator. Each is the JSON of a caller's claims.
struct Holders {
  Strings claims;

  static void describe(Fields<Holders>& fields) {
    fields.optional("e2b_holders", &Holders::claims);
  }
};

std::string digits_for(const Signer& signer, std::string_view purpose, const std::string& id) {
  return sha256(signer.sign(purpose, {{"id", id}}, INT64_MAX));
}

std::string access_purpose(const SandboxRecord& record) { return "e2b-access:" + record.id; }

std::string access_token(const Signer& signer, const SandboxRecord& record, json::object claims) {
  return signer.sign(access_purpose(record), std::move(claims), INT64_MAX);
}

json::object claims_of_creator(const Accounts& accounts, const SandboxRecord& record) {
  return accounts.claims_of(
      {.workspace = record.workspace, .person = record.owner, .key = record.creator_key});
}

}  // namespace

std::string secret_id(const Signer& signer, const SandboxRecord& record) {
  return record.id.substr(id_prefix.size()) +
         digits_for(signer, "e2b-id", record.id).substr(0, secret_digits);
}

std::string id_for(const Session& session, const SandboxRecord& record) {
  return session.caller.scope >= Scope::sandboxes ? secret_id(session.services.signer, record)
                                                  : record.id.substr(id_prefix.size());
}

SandboxPtr sandbox_with_secret_id(const Services& services, std::string_view id) {
  if (id.size() <= secret_digits) return nullptr;
  SandboxPtr sandbox = services.sandboxes.registry.with_id(
      std::string(id_prefix).append(id.substr(0, id.size() - secret_digits)));
  return sandbox && !sandbox->record().internal &&
                 same_secret(id, secret_id(services.signer, sandbox->record()))
             ? sandbox
             : nullptr;
}

Result<SandboxPtr> find_sandbox(const Session& session, const std::string& reference) {
  const Registry& registry = session.services.sandboxes.registry;
  const SandboxPtr whole = sandbox_with_secret_id(session.services, reference);
  for (const std::string& name :
       {whole ? whole->record().id : std::string(id_prefix) + reference, reference}) {
    if (auto found = registry.find(session.caller, name)) return found;
  }
  return Error{Code::not_found, "there is no sandbox " + quote(reference),
               "It may have reached its timeout."};
}

Task<Result<std::string>> issue_access_token(const Session& session, SandboxPtr sandbox) {
  const Services& services = session.services;
  const json::object claims = services.accounts.claims_of(session.caller);
  const std::string text = to_text(claims);
  if (claims != claims_of_creator(services.accounts, sandbox->record()) &&
      std::ranges::count(sandbox->record().feature_data<Holders>().claims, text) == 0) {
    CO_RETURN_IF_ERROR(co_await services.sandboxes.amend(sandbox, [&](SandboxRecord& record) {
      auto holders = record.feature_data<Holders>();
      holders.claims.push_back(text);
      if (holders.claims.size() > max_holders) holders.claims.erase(holders.claims.begin());
      record.set_feature_data(holders);
      return Result<>();
    }));
  }
  co_return access_token(services.signer, sandbox->record(), claims);
}

Result<Caller> holder_of_token(const Services& services, const SandboxRecord& record,
                               std::string_view token) {
  const auto claims = services.signer.verify(access_purpose(record), token, unix_ms());
  if (!claims)
    return Error{Code::unauthenticated, "the access token is missing, or is not this sandbox's",
                 "Connect to the sandbox again."};
  auto caller = services.accounts.caller_in(*claims);
  if (caller && !caller->reaches(record.workspace, record.audience()))
    return Error{Code::unauthenticated, "the sandbox is no longer shared", "Ask its owner."};
  return caller;
}

Strings issued_tokens(const Services& services, const SandboxRecord& record) {
  Strings tokens;
  if (!record.creator_key.empty())
    tokens.push_back(
        access_token(services.signer, record, claims_of_creator(services.accounts, record)));
  for (const auto& text : record.feature_data<Holders>().claims) {
    if (const auto claims = parse_json(text); claims && claims->is_object())
      tokens.push_back(access_token(services.signer, record, claims->get_object()));
  }
  return tokens;
}

std::string traffic_token(const Signer& signer, const SandboxRecord& record) {
  return digits_for(signer, "e2b-traffic", record.id);
}

std::string signature_of(const SignedPath& signed_path, std::string_view token) {
  const auto& [path, operation, user, expiry] = signed_path;
  const std::string digits = sha256(fmt::format("{}:{}:{}:{}{}{}", path, operation, user, token,
                                                expiry.empty() ? "" : ":", expiry));
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  const std::string text = to_base64(bytes);
  return "v1_" + text.substr(0, text.find('='));
}

}  // namespace paddock::e2b
