#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

struct SetSecret : Secret {
  static constexpr OperationInfo info{.name = "secret_set",
                                      .summary = "Store a secret. Nothing gives its value back.",
                                      .route = "PUT /v1/secrets/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::full};
  using Reply = SecretRules;

  static void describe(Fields<SetSecret>& fields) {
    SecretRules::describe(fields);
    fields.required("value", &Secret::value, "6 bytes to 16 KiB.");
  }

  static Task<Result<Reply>> run(Call& call, const SetSecret& args) {
    return call.services.vault.set(call.caller, args);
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
    fields.required("name", &SecretRules::name, "The secret.").max_bytes(100);
    fields.optional("personal", &SecretRules::personal, "Your own, not the workspace's.");
  }

  static Task<Result<Reply>> run(Call& call, DeleteSecret args) {
    const auto rules = co_await call.services.vault.remove(call.caller, args.name, args.personal);
    call.services.broker.revalidate();
    co_return rules;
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

  static Task<Result<Reply>> run(Call& call, ListSecrets /*args*/) {
    co_return Reply{call.services.leases.list(call.caller)};
  }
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

  static Task<Result<Reply>> run(Call& call, GetPolicy args) {
    const Profiles& profiles = call.sandboxes.profiles;
    if (!profiles.contains(args.profile))
      co_return Error{Code::not_found, "there is no profile " + quote(args.profile),
                      suggest(args.profile, keys_of(profiles))};
    Reply reply;
    for (const auto phase : phase_names()) {
      PolicyRow& row = reply.phases.emplace_back(PolicyRow{std::string(phase)});
      for (const auto mode : mode_names()) {
        if (judge_delivery(profiles.at(args.profile).secret_policy, phase, mode))
          row.allowed.emplace_back(mode);
      }
    }
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> secret_operations() {
  return {declare<SetSecret>(), declare<ListSecrets>(), declare<DeleteSecret>(),
          declare<GetPolicy>()};
}

}  // namespace paddock
