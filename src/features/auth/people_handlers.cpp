#include "features/auth/people_handlers.h"

#include "api/people.h"

namespace paddock {
namespace {

bool may_manage(const Caller& caller, const Key& key) {
  return caller.scope == Scope::admin || key.person == caller.person;
}

api::KeyView key_view(const Key& key, std::string secret = {}) {
  return {key.id,
          key.person,
          key.scope,
          key.label,
          format_time(key.created_unix_ms),
          key.expires_unix_ms ? format_time(*key.expires_unix_ms) : "",
          std::move(secret),
          key.client};
}

class PeopleHandlers {
 public:
  PeopleHandlers(std::string public_url, Vault& vault, Accounts& accounts, Broker& broker,
                 Invitations& invitations)
      : public_url_(std::move(public_url)),
        vault_(vault),
        accounts_(accounts),
        broker_(broker),
        invitations_(invitations) {}

  Task<Result<Person>> run(Call& call, api::PutPerson args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    const auto name = person_name(args.name);
    if (!name) co_return name.error();
    const auto permit = co_await accounts_.editing.acquire();
    Person person = accounts_.people.get(args.workspace, *name).value_or(Person{*name});
    const bool lowered = !args.scope.empty() && scope_named(args.scope) < scope_named(person.scope);
    if (!args.scope.empty()) person.scope = args.scope;
    person.limits = args.limits.value_or(person.limits);
    CO_RETURN_IF_ERROR(person.limits.check());
    if (const auto* account = accounts_.provider_accounts.find(args.workspace, *name);
        account != nullptr && (account->removed || args.reset_sign_in)) {
      CO_RETURN_IF_ERROR(co_await accounts_.provider_accounts.remove(args.workspace, *name));
    }
    auto saved = co_await accounts_.people.put(args.workspace, *name, person);
    if (saved && lowered) accounts_.end_calls_of(args.workspace, *name);
    co_return saved;
  }

  Task<Result<api::ListPeople::Reply>> run(Call& call, api::ListPeople args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    co_return api::ListPeople::Reply{accounts_.people.list(args.workspace)};
  }

  Task<Result<Person>> run(Call& call, api::DeletePerson args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    const auto person = co_await accounts_.remove_person(args.workspace, lowercase(args.name));
    if (!person) co_return person;
    const auto emptied = co_await vault_.remove_all(
        args.workspace, [&](const auto&, const auto& whose) { return whose == person->name; });
    broker_.revalidate();
    co_return emptied ? person : emptied.error();
  }

  Task<Result<api::KeyView>> run(Call& call, api::CreateKey args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    Key key{.person = args.person.empty() ? call.caller.person : lowercase(args.person),
            .scope = args.scope,
            .label = args.label};
    if (!may_manage(call.caller, key) || scope_named(key.scope) > call.caller.scope)
      co_return Error{Code::denied, "that key would do more than yours", "Ask an administrator."};
    const auto permit = co_await accounts_.editing.acquire();
    const auto person = accounts_.people.get(args.workspace, key.person);
    if (!person) co_return person.error();
    if (scope_named(key.scope) > scope_named(person->scope))
      co_return Error{Code::denied, key.person + " has only the scope " + person->scope,
                      "Ask for a lesser scope."};
    if (args.ttl_seconds) key.expires_unix_ms = unix_ms() + (1000 * *args.ttl_seconds);
    if (const Key* own = accounts_.keys().find(call.caller.workspace, call.caller.key);
        own != nullptr && own->expires_unix_ms && call.caller.scope < Scope::admin) {
      key.expires_unix_ms =
          std::min(key.expires_unix_ms.value_or(INT64_MAX), own->expires_unix_ms.value_or(0));
    }
    const auto made = co_await accounts_.add_key(args.workspace, key,
                                                 args.format == "e2b" ? new_e2b_key() : new_key());
    if (!made) co_return made.error();
    co_return key_view(made->first, made->second);
  }

  Task<Result<api::InviteToConsole::Reply>> run(Call& call, api::InviteToConsole /*args*/) const {
    co_return api::InviteToConsole::Reply{public_url_ +
                                          "/#invitation=" + invitations_.invite(call.caller)};
  }

  Task<Result<api::ListKeys::Reply>> run(Call& call, api::ListKeys args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    api::ListKeys::Reply reply{.url = public_url_};
    for (const auto& key : accounts_.keys().list(args.workspace)) {
      if (may_manage(call.caller, key)) reply.keys.push_back(key_view(key));
    }
    co_return reply;
  }

  Task<Result<api::KeyView>> run(Call& call, api::RevokeKey args) const {
    CO_RETURN_IF_ERROR(resolve(args, call));
    const Key* key = accounts_.keys().find(args.workspace, args.id);
    if (key == nullptr || !may_manage(call.caller, *key) ||
        (call.caller.scope < Scope::full && args.id != call.caller.key)) {
      co_return Error{Code::not_found, "you can revoke no key " + quote(args.id),
                      "See `paddock key ls`."};
    }
    const auto revoked = co_await accounts_.revoke_key(args.workspace, args.id);
    if (!revoked) co_return revoked.error();
    co_return key_view(*revoked);
  }

 private:
  Result<> resolve(api::InWorkspace& args, const Call& call) const {
    if (args.workspace.empty()) args.workspace = call.caller.workspace;
    RETURN_IF_ERROR(args.workspace == call.caller.workspace ? Result<>()
                                                            : expect_gateway_admin(call.caller));
    const auto found = accounts_.workspace(args.workspace);
    return found ? Result<>() : found.error();
  }

  std::string public_url_;
  Vault& vault_;
  Accounts& accounts_;
  Broker& broker_;
  Invitations& invitations_;
};

}  // namespace

void register_people_handlers(Dispatcher& dispatcher, std::string public_url, Vault& vault,
                              Accounts& accounts, Broker& broker, Invitations& invitations) {
  dispatcher.add(api::PeopleOperations{},
                 PeopleHandlers(std::move(public_url), vault, accounts, broker, invitations));
}

}  // namespace paddock
