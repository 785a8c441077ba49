#include <fmt/format.h>

#include "operations/catalog.h"
#include "operations/services.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

struct GetHost {
  static constexpr OperationInfo info{.name = "host_get",
                                      .summary = "Describe what the local host can do.",
                                      .route = "GET /v1/hosts/local",
                                      .scope = Scope::read_only};
  using Reply = Traits;

  static void describe(Fields<GetHost>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, GetHost /*args*/) {
    co_return call.sandboxes.traits_of({});
  }
};

struct HostView : Traits {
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
    fields.optional("token", &HostView::token, "For its operator. Shown only when it is made.");
    fields.optional("command", &HostView::command, "What to run there.");
    Traits::describe(fields);
  }
};

std::vector<SandboxPtr> sandboxes_on(const Call& call, const std::string& name) {
  auto all = call.sandboxes.registry.all();
  std::erase_if(all, [&](const SandboxPtr& one) {
    return one->record.workspace != call.caller.workspace || one->record.host != name;
  });
  return all;
}

HostView view_of(const Call& call, const HostRecord& host, const std::string& token = {}) {
  const SandboxRecord there{.workspace = call.caller.workspace, .host = host.name};
  const auto all = sandboxes_on(call, host.name);
  HostView view{call.sandboxes.traits_of(there),
                host.name,
                call.sandboxes.hosts.online(there.host_key()) ? "online" : "offline",
                host.draining,
                std::ssize(all),
                std::ranges::count(all, Status::running,
                                   [](const SandboxPtr& one) { return one->record.status; }),
                token};
  view.kind = host.kind;
  if (token.empty()) return view;
  // One that has been online has its secret, which may hold more.
  if (host.kind == host_kind::kubernetes && host.traits.containers) {
    view.command = fmt::format(
        R"(kubectl -n paddock patch secret paddock-operator -p '{{"stringData":{{"PADDOCK_TOKEN":"{}"}}}}')"
        " && kubectl -n paddock rollout restart deployment paddock-operator",
        token);
    return view;
  }
  view.command = host.kind == host_kind::kubernetes
                     ? fmt::format(
                           "kubectl apply -f deploy/kubernetes.yaml && kubectl -n paddock create "
                           "secret generic paddock-operator --from-literal=PADDOCK_URL={} "
                           "--from-literal=PADDOCK_TOKEN={}",
                           call.services.url, token)
                     : fmt::format("PADDOCK_URL={} PADDOCK_TOKEN={} {}paddock operator",
                                   call.services.url, token,
                                   host.kind == host_kind::machine
                                       ? "sudo --preserve-env=PADDOCK_URL,PADDOCK_TOKEN "
                                       : "");
  return view;
}

struct OnHost {
  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnHost::name, "The host.").max_bytes(63);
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

  static Task<Result<Reply>> run(Call& call, AddHost args) {
    if (auto has = call.services.accounts.expect_feature(call.caller, feature::own_hosts); !has)
      co_return has.error();
    HostRecord host{.name = args.name, .kind = args.kind, .never_sleep = args.never_sleep};
    const std::string token = host.new_token();
    if (auto added = co_await call.sandboxes.hosts.add(call.caller.workspace, host); !added)
      co_return added.error();
    co_return view_of(call, host, token);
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

  static Task<Result<Reply>> run(Call& call, ListHosts /*args*/) {
    Reply reply{{view_of(call, {.name = local_host, .kind = local_host})}};
    for (const auto& host : call.sandboxes.hosts.records().list(call.caller.workspace))
      reply.hosts.push_back(view_of(call, host));
    co_return reply;
  }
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
        .one_of({"revoke", "renew"});
  }

  static Task<Result<Reply>> run(Call& call, UpdateHost args) {
    std::string token;
    const auto host = co_await call.sandboxes.hosts.change(
        call.caller.workspace, args.name, [&](HostRecord& record) {
          record.draining = args.draining.value_or(record.draining);
          if (args.token == "revoke") record.token_digest.clear();
          if (args.token == "renew") token = record.new_token();
        });
    if (!host) co_return host.error();
    co_return view_of(call, *host, token);
  }
};

struct DeleteHost : OnHost {
  static constexpr OperationInfo info{.name = "host_delete",
                                      .summary = "Remove a host that has no sandboxes.",
                                      .route = "DELETE /v1/hosts/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::admin};
  using Reply = HostView;

  static Task<Result<Reply>> run(Call& call, DeleteHost args) {
    if (const auto left = sandboxes_on(call, args.name); !left.empty() && args.name != local_host) {
      co_return Error{Code::conflict,
                      fmt::format("{} still has {} sandboxes, such as {}", args.name, left.size(),
                                  left[0]->record.name),
                      "Drain it, and delete them. That works while it is offline too."};
    }
    const auto host = co_await call.sandboxes.hosts.remove(call.caller.workspace, args.name);
    if (!host) co_return host.error();
    co_return view_of(call, *host);
  }
};

struct GetStatistics : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_stats",
                                      .summary = "Measure what a sandbox uses, without waking it.",
                                      .route = "GET /v1/sandboxes/{sandbox}/stats",
                                      .scope = Scope::read_only};

  struct Reply : Statistics {
    std::string name;
    Status status = Status::starting;
    Limits limits;

    static void describe(Fields<Reply>& fields) {
      fields.required("name", &Reply::name, "The sandbox's name.");
      fields.required("status", &Reply::status, "Where it is in its life.");
      fields.required("cpu_ms", &Reply::cpu_ms, "Processor time since it last started or woke.");
      fields.required("memory_bytes", &Reply::memory_bytes,
                      "Without files that are cached and idle.");
      fields.required("disk_bytes", &Reply::disk_bytes,
                      "What counts toward its limit. 0 where disks are plain folders.");
      fields.required("processes", &Reply::processes, "Processes and threads.");
      fields.required("limits", &Reply::limits,
                      "cpu_millis, memory_bytes, disk_bytes and processes.");
    }
  };

  static Task<Result<Reply>> run(Call& call, GetStatistics args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record;
    const auto statistics = co_await call.sandboxes.statistics(*sandbox);
    if (!statistics) co_return statistics.error();
    co_return Reply{*statistics, record.name, record.status, record.limits};
  }
};

}  // namespace

std::vector<Operation> host_operations() {
  return {declare<GetHost>(),    declare<AddHost>(),    declare<ListHosts>(),
          declare<UpdateHost>(), declare<DeleteHost>(), declare<GetStatistics>()};
}

}  // namespace paddock
