#include <algorithm>

#include "api/secrets.h"
#include "crypto/sha256.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"

// E2B's secrets are the workspace's. Only a sandbox's header rules can use one that is made here.
namespace paddock::e2b {
namespace {

struct SecretBody {
  std::string name;
  std::string value;
  std::optional<StringMap> metadata;

  static void describe(Fields<SecretBody>& fields) {
    fields.optional("name", &SecretBody::name);
    fields.required("value", &SecretBody::value);
    fields.optional("metadata", &SecretBody::metadata);
  }
};

std::string id_of(const Caller& caller, const SecretRules& secret) {
  return "sec_" + sha256(caller.workspace + "/" + secret.name).substr(0, 20);
}

json::object view_of(const Caller& caller, const SecretRules& secret) {
  const auto or_unknown = [](const std::string& time) {
    return time.empty() ? format_time(0) : time;
  };
  return {{"secretID", id_of(caller, secret)},
          {"name", secret.name},
          {"currentVersion", secret.version.value_or(1)},
          {"metadata", encode(secret.labels)},
          {"createdAt", or_unknown(secret.created_at)},
          {"updatedAt", or_unknown(secret.updated_at)}};
}

Task<Result<std::vector<SecretRules>>> shared_secrets(const Session& session) {
  const auto listed = co_await session.call("secret_list", {});
  if (!listed) co_return listed.error();
  auto secrets = decode<std::vector<SecretRules>>(member(*listed, "secrets"));
  if (secrets) std::erase_if(*secrets, std::mem_fn(&SecretRules::personal));
  co_return secrets;
}

Task<Result<SecretRules>> find_secret(const Session& session, std::string reference) {
  const auto secrets = co_await shared_secrets(session);
  if (!secrets) co_return secrets.error();
  for (const SecretRules& secret : *secrets) {
    if (secret.name == reference || id_of(session.caller, secret) == reference) co_return secret;
  }
  co_return Error{Code::not_found, "there is no secret " + quote(reference), "List them."};
}

Answer store(Request& request, SecretRules rules, SecretBody body, int status) {
  rules.labels = body.metadata.value_or(rules.labels);
  const api::SetSecret wanted{{std::move(rules), std::move(body.value)}};
  const auto stored = co_await request.call("secret_set", encode(wanted).as_object());
  const auto secret = stored ? decode<SecretRules>(*stored) : stored.error();
  if (!secret) co_return secret.error();
  co_return http::json_response(status, view_of(request.caller, *secret));
}

Answer create_secret(Request& request) {
  const auto body = decode<SecretBody>(request.body);
  if (!body) co_return body.error();
  if (co_await find_secret(request, body->name))
    co_return Error{Code::conflict, "a secret named " + quote(body->name) + " already exists",
                    "Update it."};
  co_return co_await store(request, {.name = body->name, .any_host = true}, *body, 201);
}

Answer update_secret(Request& request) {
  const auto body = decode<SecretBody>(request.body);
  if (!body) co_return body.error();
  const auto secret = co_await find_secret(request, request.parts[0]);
  if (!secret) co_return secret.error();
  co_return co_await store(request, *secret, *body, 200);
}

Answer describe_secret(Request& request) {
  const auto secret = co_await find_secret(request, request.parts[0]);
  if (!secret) co_return secret.error();
  co_return http::json_response(200, view_of(request.caller, *secret));
}

Answer remove_secret(Request& request) {
  const auto secret = co_await find_secret(request, request.parts[0]);
  if (!secret) co_return secret.error();
  CO_RETURN_IF_ERROR(co_await request.call("secret_delete", {{"name", secret->name}}));
  co_return no_content();
}

Answer list_secrets(Request& request) {
  const auto secrets = co_await shared_secrets(request);
  if (!secrets) co_return secrets.error();
  std::vector<Listed> all;
  for (const SecretRules& secret : *secrets)
    all.push_back({secret.name, view_of(request.caller, secret)});
  co_return page_of(std::move(all), request.exchange.target(), Order::ascending);
}

}  // namespace

Routes secret_routes() {
  return {{"POST /secrets", &create_secret},
          {"GET /secrets", &list_secrets},
          {"GET /secrets/*", &describe_secret},
          {"POST /secrets/*", &update_secret},
          {"DELETE /secrets/*", &remove_secret}};
}

}  // namespace paddock::e2b
