#include "features/hosts/host_handlers.h"

#include <fmt/format.h>

#include "api/hosts.h"

namespace paddock {
namespace {

class HostHandlers {
 public:
  HostHandlers(Sandboxes& sandboxes, std::string public_url, Accounts& accounts)
      : sandboxes_(sandboxes), public_url_(std::move(public_url)), accounts_(accounts) {}

  Task<Result<HostCapabilities>> run(Call& /*call*/, api::GetHost /*args*/) const {
    co_return sandboxes_.capabilities_of({});
  }

  Task<Result<api::HostView>> run(Call& call, api::AddHost args) const {
    CO_RETURN_IF_ERROR(accounts_.expect_feature(call.caller, feature::own_hosts));
    HostRecord host{.name = args.name, .kind = args.kind, .never_sleep = args.never_sleep};
    const std::string token = host.new_token();
    CO_RETURN_IF_ERROR(co_await sandboxes_.hosts.add(call.caller.workspace, host));
    co_return host_view(call, host, token);
  }

  Task<Result<api::ListHosts::Reply>> run(Call& call, api::ListHosts /*args*/) const {
    api::ListHosts::Reply reply{{host_view(call, {.name = local_host, .kind = local_host})}};
    for (const auto& host : sandboxes_.hosts.records().list(call.caller.workspace))
      reply.hosts.push_back(host_view(call, host));
    co_return reply;
  }

  Task<Result<api::HostView>> run(Call& call, api::UpdateHost args) const {
    std::string token;
    const auto host =
        co_await sandboxes_.hosts.change(call.caller.workspace, args.name, [&](HostRecord& record) {
          record.draining = args.draining.value_or(record.draining);
          if (args.token == "revoke") record.token_digest.clear();
          if (args.token == "renew") token = record.new_token();
        });
    if (!host) co_return host.error();
    co_return host_view(call, *host, token);
  }

  Task<Result<api::HostView>> run(Call& call, api::DeleteHost args) const {
    if (const auto left = sandboxes_on(call, args.name); !left.empty() && args.name != local_host) {
      co_return Error{Code::conflict,
                      fmt::format("{} still has {} sandboxes, such as {}", args.name, left.size(),
                                  left[0]->record().name),
                      "Drain it, and delete them. That works while it is offline too."};
    }
    for (const VolumeRecord& volume : sandboxes_.volumes.records().list(call.caller.workspace)) {
      if (volume.host == args.name && args.name != local_host)
        co_return Error{Code::conflict, args.name + " still has the volume " + volume.name,
                        "Delete its volumes first."};
    }
    const auto host = co_await sandboxes_.hosts.remove(call.caller.workspace, args.name);
    if (!host) co_return host.error();
    co_return host_view(call, *host);
  }

 private:
  std::vector<SandboxPtr> sandboxes_on(const Call& call, const std::string& name) const {
    auto all = sandboxes_.registry.all();
    std::erase_if(all, [&](const SandboxPtr& one) {
      return one->record().workspace != call.caller.workspace || one->record().host != name;
    });
    return all;
  }

  api::HostView host_view(const Call& call, const HostRecord& host,
                          const std::string& token = {}) const {
    const SandboxRecord there{.workspace = call.caller.workspace, .host = host.name};
    const auto all = sandboxes_on(call, host.name);
    api::HostView view{
        sandboxes_.capabilities_of(there),
        host.name,
        sandboxes_.hosts.online(there.host_key()) ? "online" : "offline",
        host.draining,
        std::ssize(all),
        std::ranges::count(all, Status::running,
                           [](const SandboxPtr& one) { return one->record().status; }),
        token};
    view.kind = host.kind;
    if (token.empty()) return view;
    // One that has been online has its secret, which may hold more.
    if (host.kind == host_kind::kubernetes && host.capabilities.containers) {
      view.command = fmt::format(
          R"(kubectl -n paddock patch secret paddock-operator -p '{{"stringData":{{"PADDOCK_TOKEN":"{}"}}}}')"
          " && kubectl -n paddock rollout restart deployment paddock-operator",
          token);
      return view;
    }
    view.command =
        host.kind == host_kind::kubernetes
            ? fmt::format(
                  "kubectl apply -f deploy/kubernetes.yaml && kubectl -n paddock create "
                  "secret generic paddock-operator --from-literal=PADDOCK_URL={} "
                  "--from-literal=PADDOCK_TOKEN={}",
                  public_url_, token)
            : fmt::format("PADDOCK_URL={} PADDOCK_TOKEN={} {}paddock operator", public_url_, token,
                          host.kind == host_kind::machine
                              ? "sudo --preserve-env=PADDOCK_URL,PADDOCK_TOKEN "
                              : "");
    return view;
  }

  Sandboxes& sandboxes_;
  std::string public_url_;
  Accounts& accounts_;
};

}  // namespace

void register_host_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, std::string public_url,
                            Accounts& accounts) {
  dispatcher.add(api::HostOperations{}, HostHandlers(sandboxes, std::move(public_url), accounts));
}

}  // namespace paddock
