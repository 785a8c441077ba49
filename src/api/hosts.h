#pragma once

#include "api/host_types.h"
#include "api/operation.h"

namespace paddock::api {

struct GetHost {
  static constexpr OperationInfo info{.name = "host_get",
                                      .summary = "Describe what the local host can do.",
                                      .route = "GET /v1/hosts/local",
                                      .scope = Scope::read_only};
  using Reply = HostCapabilities;

  static void describe(Fields<GetHost>& /*fields*/) {}
};

struct HostView : HostCapabilities {
  std::string name;
  std::string status;
  bool draining = false;
  std::int64_t sandboxes = 0;
  std::int64_t running = 0;
  std::string token;
  std::string command;

  static void describe(Fields<HostView>& fields) {
    fields.required("name", &HostView::name, "As a profile names it.");
    fields.required("status", &HostView::status, "online or offline.");
    fields.optional("draining", &HostView::draining, "It gets no new sandboxes.");
    fields.required("sandboxes", &HostView::sandboxes, "How many of the workspace's it has.");
    fields.required("running", &HostView::running, "How many of those run.");
    fields.optional("token", &HostView::token, "For its operator. Shown only when it is made.")
        .sensitive();
    fields.optional("command", &HostView::command, "What to run there.");
    HostCapabilities::describe(fields);
  }
};

struct OnHost {
  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnHost::name, "The host.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(63);
  }
};

struct AddHost : OnHost {
  static constexpr OperationInfo info{
      .name = "host_add",
      .summary = "Add a host of your own, and get the token with which its operator joins.",
      .route = "POST /v1/hosts",
      .effect = Effect::adds,
      .scope = Scope::admin};
  using Reply = HostView;
  std::string kind;
  bool never_sleep = false;

  static void describe(Fields<AddHost>& fields) {
    OnHost::describe(fields);
    fields
        .required("kind", &AddHost::kind, "local-docker-operator, kubernetes-operator or machine.")
        .max_bytes(100);
    fields.optional("never_sleep", &AddHost::never_sleep,
                    "Its sandboxes run until they are stopped.");
  }
};

struct ListHosts {
  static constexpr OperationInfo info{.name = "host_list",
                                      .summary = "List the hosts, with their health and capacity.",
                                      .route = "GET /v1/hosts",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<HostView> hosts;

    static void describe(Fields<Reply>& fields) {
      fields.required("hosts", &Reply::hosts, "The local one first.");
    }
  };

  static void describe(Fields<ListHosts>& /*fields*/) {}
};

struct UpdateHost : OnHost {
  static constexpr OperationInfo info{.name = "host_update",
                                      .summary = "Drain a host, or end its token.",
                                      .route = "PATCH /v1/hosts/{name}",
                                      .effect = Effect::changes,
                                      .scope = Scope::admin};
  using Reply = HostView;
  std::optional<bool> draining;
  std::string token;

  static void describe(Fields<UpdateHost>& fields) {
    OnHost::describe(fields);
    fields.optional("draining", &UpdateHost::draining,
                    "It gets no new sandboxes or forks. Those that it has go on.");
    fields.optional("token", &UpdateHost::token, "Either cuts its operator off at once.")
        .sensitive()
        .one_of({"revoke", "renew"});
  }
};

struct DeleteHost : OnHost {
  static constexpr OperationInfo info{.name = "host_delete",
                                      .summary = "Remove a host that has no sandboxes.",
                                      .route = "DELETE /v1/hosts/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::admin};
  using Reply = HostView;
};

using HostOperations = OperationList<GetHost, AddHost, ListHosts, UpdateHost, DeleteHost>;

}  // namespace paddock::api
