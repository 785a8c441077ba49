// People and keys.

#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

Field& scopes(Field& field) { return field.one_of(Names(scope_names.begin(), scope_names.end())); }

// Only the gateway's administrators can name another workspace than their own.
struct InWorkspace {
  std::string workspace;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields
        .optional("workspace", &InWorkspace::workspace,
                  "For the gateway's administrators. Default: your own.")
        .max_bytes(63);
  }

  Result<> resolve(const Call& call) {
    if (workspace.empty()) workspace = call.caller.workspace;
    if (auto may =
            workspace == call.caller.workspace ? Result<>() : expect_gateway_admin(call.caller);
        !may)
      return may;
    const auto found = call.services.accounts.workspace(workspace);
    return found ? Result<>() : found.error();
  }
};

struct PutPerson : InWorkspace {
  static constexpr OperationInfo info{.name = "user_put",
                                      .summary = "Add a person, or change their scope or limits.",
                                      .route = "PUT /v1/users/{name}",
                                      .effect = Effect::adjusts,
                                      .scope = Scope::admin};
  using Reply = Person;
  std::string name;
  std::string scope;
  std::optional<Quota> limits;
  bool reset_sign_in = false;

  static void describe(Fields<PutPerson>& fields) {
    fields.required("name", &PutPerson::name,
                    "A login, or the email address that they sign in with.");
    scopes(
        fields.optional("scope", &PutPerson::scope, "No key of theirs does more. At first: full."));
    fields.optional("limits", &PutPerson::limits, "In place of the workspace's for each person.");
    fields.optional(
        "reset_sign_in", &PutPerson::reset_sign_in,
        "Forget their account at the OpenID provider. The next to sign in with this name is them.");
    InWorkspace::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, PutPerson args) {
    if (auto known = args.resolve(call); !known) co_return known.error();
    const auto name = person_name(args.name);
    if (!name) co_return name.error();
    Accounts& accounts = call.services.accounts;
    const auto turn = co_await accounts.editing.acquire();
    Person person = accounts.people.get(args.workspace, *name).value_or(Person{*name});
    const bool lowered = !args.scope.empty() && scope_named(args.scope) < scope_named(person.scope);
    if (!args.scope.empty()) person.scope = args.scope;
    person.limits = args.limits.value_or(person.limits);
    if (auto valid = person.limits.check(); !valid) co_return valid.error();
    if (const auto* account = accounts.provider_accounts.find(args.workspace, *name);
        account != nullptr && (account->removed || args.reset_sign_in)) {
      if (auto reset = co_await accounts.provider_accounts.remove(args.workspace, *name); !reset)
        co_return reset.error();
    }
    auto saved = co_await accounts.people.put(args.workspace, *name, person);
    if (saved && lowered) accounts.end_calls_of(args.workspace, *name);
    co_return saved;
  }
};

struct ListPeople : InWorkspace {
  static constexpr OperationInfo info{.name = "user_list",
                                      .summary = "List the workspace's people.",
                                      .route = "GET /v1/users",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<Person> users;

    static void describe(Fields<Reply>& fields) {
      fields.required("users", &Reply::users, "Each with name, scope and limits.");
    }
  };

  static Task<Result<Reply>> run(Call& call, ListPeople args) {
    if (auto known = args.resolve(call); !known) co_return known.error();
    co_return Reply{call.services.accounts.people.list(args.workspace)};
  }
};

struct DeletePerson : InWorkspace {
  static constexpr OperationInfo info{.name = "user_delete",
                                      .summary =
                                          "Remove a person with their keys, secrets and logins. "
                                          "Their sandboxes stay, for an administrator.",
                                      .route = "DELETE /v1/users/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::admin};
  using Reply = Person;
  std::string name;

  static void describe(Fields<DeletePerson>& fields) {
    fields.required("name", &DeletePerson::name, "Their name.");
    InWorkspace::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, DeletePerson args) {
    if (auto known = args.resolve(call); !known) co_return known.error();
    const auto person =
        co_await call.services.accounts.remove_person(args.workspace, lowercase(args.name));
    if (!person) co_return person;
    const auto emptied = co_await call.services.vault.remove_all(
        args.workspace, [&](const auto&, const auto& whose) { return whose == person->name; });
    call.services.broker.revalidate();
    co_return emptied ? person : emptied.error();
  }
};

struct KeyView {
  std::string id;
  std::string person;
  std::string scope;
  std::string label;
  std::string created_at;
  std::string expires_at;
  std::string key;

  static KeyView of(const Key& key, std::string secret = {}) {
    return {key.id,
            key.person,
            key.scope,
            key.label,
            format_time(key.created_unix_ms),
            key.expires_unix_ms ? format_time(*key.expires_unix_ms) : "",
            std::move(secret)};
  }

  static void describe(Fields<KeyView>& fields) {
    fields.required("id", &KeyView::id, "Its key_ id.");
    fields.required("person", &KeyView::person, "Whose it is.");
    fields.required("scope", &KeyView::scope, "What it may do.");
    fields.optional("label", &KeyView::label, "What it is for.");
    fields.required("created_at", &KeyView::created_at, "In RFC 3339.");
    fields.optional("expires_at", &KeyView::expires_at, "When it ends.");
    fields.optional("key", &KeyView::key, "The key itself, shown only when it is made.");
  }
};

bool may_manage(const Caller& caller, const Key& key) {
  return caller.scope == Scope::admin || key.person == caller.person;
}

struct CreateKey : InWorkspace {
  static constexpr OperationInfo info{.name = "key_create",
                                      .summary =
                                          "Make an API key. Unless you are an administrator, it is "
                                          "yours, and ends no later than the key that made it.",
                                      .route = "POST /v1/keys",
                                      .effect = Effect::adds,
                                      .scope = Scope::full};
  using Reply = KeyView;
  std::string person;
  std::string scope = "sandboxes";
  std::string label;
  std::optional<std::int64_t> ttl_seconds;

  static void describe(Fields<CreateKey>& fields) {
    fields.optional("person", &CreateKey::person, "Default: you.").max_bytes(254);
    scopes(fields.optional("scope", &CreateKey::scope, "Default sandboxes."));
    fields.optional("label", &CreateKey::label, "What it is for.").max_bytes(200);
    fields.optional("ttl_seconds", &CreateKey::ttl_seconds, "Default: it does not expire.")
        .range(1, 3660 * 86'400);
    InWorkspace::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, CreateKey args) {
    Accounts& accounts = call.services.accounts;
    if (auto known = args.resolve(call); !known) co_return known.error();
    Key key{.person = args.person.empty() ? call.caller.person : lowercase(args.person),
            .scope = args.scope,
            .label = args.label};
    if (!may_manage(call.caller, key) || scope_named(key.scope) > call.caller.scope)
      co_return Error{Code::denied, "that key would do more than yours", "Ask an administrator."};
    const auto turn = co_await accounts.editing.acquire();
    const auto person = accounts.people.get(args.workspace, key.person);
    if (!person) co_return person.error();
    if (scope_named(key.scope) > scope_named(person->scope))
      co_return Error{Code::denied, key.person + " has only the scope " + person->scope,
                      "Ask for a lesser scope."};
    if (args.ttl_seconds) key.expires_unix_ms = unix_ms() + (1000 * *args.ttl_seconds);
    if (const Key* own = accounts.keys().find(call.caller.workspace, call.caller.key);
        own != nullptr && own->expires_unix_ms && call.caller.scope < Scope::admin) {
      key.expires_unix_ms =
          std::min(key.expires_unix_ms.value_or(INT64_MAX), own->expires_unix_ms.value_or(0));
    }
    const auto made = co_await accounts.add_key(args.workspace, key);
    if (!made) co_return made.error();
    co_return KeyView::of(made->first, made->second);
  }
};

struct InviteToConsole {
  static constexpr OperationInfo info{
      .name = "console_link",
      .summary =
          "Make a link that signs a browser in to the console as you, once, within 15 minutes.",
      .route = "POST /v1/console-links",
      .effect = Effect::adds,
      .scope = Scope::full};

  struct Reply {
    std::string url;

    static void describe(Fields<Reply>& fields) {
      fields.required("url", &Reply::url, "The link.");
    }
  };

  static void describe(Fields<InviteToConsole>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, InviteToConsole /*args*/) {
    co_return Reply{call.services.url +
                    "/#invitation=" + call.services.invitations.invite(call.caller)};
  }
};

struct ListKeys : InWorkspace {
  static constexpr OperationInfo info{
      .name = "key_list",
      .summary = "List your keys, or for an administrator the workspace's.",
      .route = "GET /v1/keys",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<KeyView> keys;

    static void describe(Fields<Reply>& fields) {
      fields.required("keys", &Reply::keys, "Without the keys themselves.");
    }
  };

  static Task<Result<Reply>> run(Call& call, ListKeys args) {
    if (auto known = args.resolve(call); !known) co_return known.error();
    Reply reply;
    for (const auto& key : call.services.accounts.keys().list(args.workspace)) {
      if (may_manage(call.caller, key)) reply.keys.push_back(KeyView::of(key));
    }
    co_return reply;
  }
};

struct RevokeKey : InWorkspace {
  static constexpr OperationInfo info{
      .name = "key_revoke",
      .summary =
          "End a key at once, with its calls and its signed transfers. Below the scope full, a key "
          "can end only itself.",
      .route = "DELETE /v1/keys/{id}",
      .effect = Effect::replaces};
  using Reply = KeyView;
  std::string id;

  static void describe(Fields<RevokeKey>& fields) {
    fields.required("id", &RevokeKey::id, "Its key_ id.").max_bytes(100);
    InWorkspace::describe(fields);
  }

  static Task<Result<Reply>> run(Call& call, RevokeKey args) {
    if (auto known = args.resolve(call); !known) co_return known.error();
    const Key* key = call.services.accounts.keys().find(args.workspace, args.id);
    if (key == nullptr || !may_manage(call.caller, *key) ||
        (call.caller.scope < Scope::full && args.id != call.caller.key)) {
      co_return Error{Code::not_found, "you can revoke no key " + quote(args.id),
                      "See `paddock key ls`."};
    }
    const auto revoked = co_await call.services.accounts.revoke_key(args.workspace, args.id);
    if (!revoked) co_return revoked.error();
    co_return KeyView::of(*revoked);
  }
};

}  // namespace

std::vector<Operation> account_operations() {
  return {declare<PutPerson>(), declare<ListPeople>(),      declare<DeletePerson>(),
          declare<CreateKey>(), declare<InviteToConsole>(), declare<ListKeys>(),
          declare<RevokeKey>()};
}

}  // namespace paddock
