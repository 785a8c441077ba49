#pragma once

#include "api/operation.h"
#include "base/units.h"

namespace paddock {

// A workspace's named set of variables and secrets.
struct Environment {
  std::string name;
  StringMap env;
  Strings secrets;

  template <class Record = Environment>
  static void describe(Fields<Record>& fields) {
    fields.required("name", &Environment::name, "Lowercase letters, digits and dashes.")
        .audited(AuditRole::subject)
        .headline();
    fields.optional("env", &Environment::env, "Variables for all that runs in the sandbox.")
        .sensitive()
        .max_bytes(64 * kib);
    fields.optional("secrets", &Environment::secrets, "Leased to each command: NAME or NAME:MODE.")
        .max_bytes(4 * kib);
  }
};

}  // namespace paddock

namespace paddock::api {

struct PutEnvironment : Environment {
  static constexpr OperationInfo info{
      .name = "environment_put",
      .summary = "Name a set of variables and secrets, for sandboxes to be created with.",
      .route = "PUT /v1/environments/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = Environment;
};

struct ListEnvironments {
  static constexpr OperationInfo info{.name = "environment_list",
                                      .summary = "List the workspace's environments.",
                                      .route = "GET /v1/environments",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<Environment> environments;

    static void describe(Fields<Reply>& fields) {
      fields.required("environments", &Reply::environments, "Each with name, env and secrets.");
    }
  };

  static void describe(Fields<ListEnvironments>& /*fields*/) {}
};

struct DeleteEnvironment {
  static constexpr OperationInfo info{
      .name = "environment_delete",
      .summary = "Remove an environment. Sandboxes that have it keep it.",
      .route = "DELETE /v1/environments/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = Environment;
  std::string name;

  static void describe(Fields<DeleteEnvironment>& fields) {
    fields.required("name", &DeleteEnvironment::name, "Its name.")
        .audited(AuditRole::subject)
        .headline();
  }
};

using EnvironmentOperations = OperationList<PutEnvironment, ListEnvironments, DeleteEnvironment>;

}  // namespace paddock::api
