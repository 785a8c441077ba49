#pragma once

// People and keys.

#include "api/operation.h"
#include "api/quota.h"

namespace paddock {

struct Person {
  std::string name;
  std::string scope = "full";  // No key of theirs does more.
  Quota limits;

  static void describe(Fields<Person>& fields) {
    fields.required("name", &Person::name, "Their name.");
    fields.required("scope", &Person::scope, "No key of theirs does more.");
    fields.required("limits", &Person::limits, "In place of the workspace's for each person.");
  }
};

}  // namespace paddock

namespace paddock::api {

inline Field& one_of_scopes(Field& field) {
  return field.one_of(Names(scope_names.begin(), scope_names.end()));
}

// Only the gateway's administrators can name another workspace than their own.
struct InWorkspace {
  std::string workspace;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields
        .optional("workspace", &InWorkspace::workspace,
                  "For the gateway's administrators. Default: your own.")
        .audited(AuditRole::place)
        .max_bytes(63);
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
    fields
        .required("name", &PutPerson::name, "A login, or the email address that they sign in with.")
        .audited(AuditRole::subject)
        .headline();
    one_of_scopes(
        fields.optional("scope", &PutPerson::scope, "No key of theirs does more. At first: full.")
            .audited());
    fields.optional("limits", &PutPerson::limits, "In place of the workspace's for each person.")
        .audited();
    fields.optional(
        "reset_sign_in", &PutPerson::reset_sign_in,
        "Forget their account at the OpenID provider. The next to sign in with this name is them.");
    InWorkspace::describe(fields);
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
    fields.required("name", &DeletePerson::name, "Their name.")
        .audited(AuditRole::subject)
        .headline();
    InWorkspace::describe(fields);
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
  std::string client;

  static void describe(Fields<KeyView>& fields) {
    fields.required("id", &KeyView::id, "Its key_ id.").audited(AuditRole::subject);
    fields.required("person", &KeyView::person, "Whose it is.");
    fields.required("scope", &KeyView::scope, "What it may do.");
    fields.optional("label", &KeyView::label, "What it is for.");
    fields.optional("client", &KeyView::client,
                    "If it stands for the tokens of an OAuth client: that one's id.");
    fields.required("created_at", &KeyView::created_at, "In RFC 3339.");
    fields.optional("expires_at", &KeyView::expires_at, "When it ends.");

    fields.optional("key", &KeyView::key, "The key itself, shown only when it is made.")
        .sensitive();
  }
};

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
  std::string format;

  static void describe(Fields<CreateKey>& fields) {
    fields.optional("person", &CreateKey::person, "Default: you.")
        .audited(AuditRole::subject)
        .max_bytes(254);
    one_of_scopes(fields.optional("scope", &CreateKey::scope, "Default sandboxes.").audited());
    fields.optional("label", &CreateKey::label, "What it is for.").audited().max_bytes(200);
    fields
        .optional("format", &CreateKey::format, "e2b gives it the form that E2B's SDKs insist on.")
        .one_of({"e2b"});
    fields.optional("ttl_seconds", &CreateKey::ttl_seconds, "Default: it does not expire.")
        .range(1, 3660 * 86'400);
    InWorkspace::describe(fields);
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
};

struct ListKeys : InWorkspace {
  static constexpr OperationInfo info{
      .name = "key_list",
      .summary = "List your keys, or for an administrator the workspace's.",
      .route = "GET /v1/keys",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<KeyView> keys;
    std::string url;

    static void describe(Fields<Reply>& fields) {
      fields.required("keys", &Reply::keys, "Without the keys themselves.");
      fields.required("url", &Reply::url, "The gateway's address, at which they work.");
    }
  };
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
    fields.required("id", &RevokeKey::id, "Its key_ id.")
        .audited(AuditRole::subject)
        .max_bytes(100);
    InWorkspace::describe(fields);
  }
};

using PeopleOperations = OperationList<PutPerson, ListPeople, DeletePerson, CreateKey,
                                       InviteToConsole, ListKeys, RevokeKey>;

}  // namespace paddock::api
