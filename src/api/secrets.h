#pragma once

#include "api/operation.h"
#include "api/sandbox_types.h"

namespace paddock {

// All of a secret but its value.
struct SecretRules {
  std::string name;
  Strings hosts;
  Strings modes;
  bool personal = false;
  bool any_host = false;
  StringMap labels;
  // The vault sets these. A secret of the first release has none.
  std::optional<std::int64_t> version;
  std::string created_at;
  std::string updated_at;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.required("name", &SecretRules::name, "As a variable is named.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(100);
    fields
        .optional("hosts", &SecretRules::hosts,
                  "Where proxy, git-askpass and package-config may send it: NAME or *.NAME, with "
                  ":PORT unless that is 443.")
        .audited()
        .max_bytes(4000);
    fields.optional("modes", &SecretRules::modes, "How it may be delivered. Default: proxy alone.")
        .audited()
        .max_bytes(200);
    fields.optional("personal", &SecretRules::personal,
                    "It is yours alone, and takes the place of the workspace's of that name.");
    fields
        .optional("any_host", &SecretRules::any_host,
                  "A header rule that the scope full has set may send it to any host. Its name may "
                  "then have dashes and dots.")
        .audited();
    fields.optional("labels", &SecretRules::labels, "Your own keys and values.").max_bytes(8 * kib);
    if constexpr (std::same_as<Record, SecretRules>) {
      fields.optional("version", &SecretRules::version, "How often it has been set.");
      fields.optional("created_at", &SecretRules::created_at, "In RFC 3339.");
      fields.optional("updated_at", &SecretRules::updated_at, "Likewise.");
    }
  }
};

struct Secret : SecretRules {
  std::string value;
};

inline constexpr std::size_t min_secret_bytes = 6;

inline constexpr std::size_t max_secret_bytes = 16'384;

}  // namespace paddock

namespace paddock::api {

struct SetSecret : Secret {
  static constexpr OperationInfo info{.name = "secret_set",
                                      .summary = "Store a secret. Nothing gives its value back.",
                                      .route = "PUT /v1/secrets/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::full};
  using Reply = SecretRules;

  static void describe(Fields<SetSecret>& fields) {
    SecretRules::describe(fields);
    fields.required("value", &Secret::value, "6 bytes to 16 KiB.").sensitive();
  }
};

struct DeleteSecret : SecretRules {
  static constexpr OperationInfo info{
      .name = "secret_delete",
      .summary = "Remove a secret. A command that has it keeps it until it ends.",
      .route = "DELETE /v1/secrets/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = SecretRules;

  static void describe(Fields<DeleteSecret>& fields) {
    fields.required("name", &SecretRules::name, "The secret.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(100);
    fields.optional("personal", &SecretRules::personal, "Your own, not the workspace's.");
  }
};

struct ListSecrets {
  static constexpr OperationInfo info{
      .name = "secret_list",
      .summary = "List the secrets that you can ask for, without their values.",
      .route = "GET /v1/secrets",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<SecretRules> secrets;

    static void describe(Fields<Reply>& fields) {
      fields.required("secrets", &Reply::secrets, "Each with name, hosts, modes and personal.");
    }
  };

  static void describe(Fields<ListSecrets>& /*fields*/) {}
};

struct PolicyRow {
  std::string phase;
  Strings allowed;

  static void describe(Fields<PolicyRow>& fields) {
    fields.required("phase", &PolicyRow::phase);
    fields.required("allowed", &PolicyRow::allowed);
  }
};

struct GetPolicy {
  static constexpr OperationInfo info{
      .name = "secret_policy",
      .summary = "Show by which modes a profile lets secrets travel in each phase.",
      .route = "GET /v1/secret-policy",
      .scope = Scope::read_only};
  std::string profile = default_profile;

  struct Reply {
    std::vector<PolicyRow> phases;

    static void describe(Fields<Reply>& fields) {
      fields.required("phases", &Reply::phases, "Each with phase, and as allowed its modes.");
    }
  };

  static void describe(Fields<GetPolicy>& fields) {
    fields.optional("profile", &GetPolicy::profile, "Default: default.").max_bytes(200);
  }
};

using SecretOperations = OperationList<SetSecret, ListSecrets, DeleteSecret, GetPolicy>;

}  // namespace paddock::api
