#include "images/recipes.h"
#include "operations/catalog.h"
#include "operations/result_limit.h"
#include "operations/sandbox_view.h"
#include "operations/service_list.h"
#include "operations/services.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

struct ProfileView {
  std::string name;
  std::string image;
  std::string size;
  std::string resources;
  std::string description;
  std::vector<std::string> capabilities;
  std::int64_t idle_timeout_seconds = 0;

  static void describe(Fields<ProfileView>& fields) {
    fields.required("name", &ProfileView::name);
    fields.required("image", &ProfileView::image);
    fields.required("size", &ProfileView::size);
    fields.required("resources", &ProfileView::resources);
    fields.optional("description", &ProfileView::description);
    fields.required("capabilities", &ProfileView::capabilities);
    fields.required("idle_timeout_seconds", &ProfileView::idle_timeout_seconds);
  }
};

std::vector<std::string> capabilities_of(const Call& call, const std::string& image) {
  const StringMap variables = image_variables(call.sandboxes, call.caller, image);
  std::vector<std::string> capabilities{"filesystem", "shell", "python"};
  if (variables.contains(browser_variable)) capabilities.emplace_back("browser");
  if (variables.contains(desktop_variable)) capabilities.emplace_back("desktop");
  return capabilities;
}

bool has_label(const StringMap& labels, std::string_view wanted) {
  const auto equals = wanted.find('=');
  const auto found = labels.find(wanted.substr(0, equals));
  return found != labels.end() &&
         (equals == std::string_view::npos || found->second == wanted.substr(equals + 1));
}

struct ListSandboxes {
  static constexpr OperationInfo info{
      .name = "sandbox_list",
      .summary = "List your sandboxes, and the profiles that a new one can be made from.",
      .route = "GET /v1/sandboxes",
      .scope = Scope::read_only};
  std::string label;
  std::int64_t limit = 1000;
  std::string cursor;

  struct Reply {
    std::vector<SandboxView> sandboxes;
    std::vector<ProfileView> profiles;
    std::string next_cursor;
    Strings secrets;

    static void describe(Fields<Reply>& fields) {
      fields.required("sandboxes", &Reply::sandboxes, "Oldest first.");
      fields.required("profiles", &Reply::profiles,
                      "Each with name, image, size, resources, description, capabilities and "
                      "idle_timeout_seconds.");
      fields.optional("secrets", &Reply::secrets, "The names that a command can ask for.");
      fields.optional("next_cursor", &Reply::next_cursor, "There are more: pass this as cursor.");
    }
  };

  static void describe(Fields<ListSandboxes>& fields) {
    fields.optional("label", &ListSandboxes::label,
                    "Only those with this label: KEY or KEY=VALUE.");
    fields.optional("limit", &ListSandboxes::limit, "The most to return. Default 1,000.")
        .range(1, 1000);
    fields.optional("cursor", &ListSandboxes::cursor, "The next_cursor of the page before.")
        .max_bytes(100);
  }

  void add_sandboxes(const Call& call, Reply& reply) const {
    std::size_t bytes = to_text(encode(reply)).size();
    std::string last;
    for (const auto& sandbox : call.sandboxes.registry.list(call.caller)) {
      if (!label.empty() && !has_label(sandbox->record.labels, label)) continue;
      std::string position = list_position(sandbox->record);
      if (position <= cursor) continue;
      SandboxView view = view_of(*sandbox, call);
      view.idle_seconds = sandbox->visitors > 0 ? 0 : (unix_ms() - sandbox->used_unix_ms) / 1000;
      if (call.result_limit > 0) bytes += to_text(encode(view)).size() + 1;
      if (std::ssize(reply.sandboxes) == limit ||
          (bytes > room_for_result(call) && !last.empty())) {
        reply.next_cursor = last;
        return;
      }
      reply.sandboxes.push_back(std::move(view));
      last = std::move(position);
    }
  }

  static Task<Result<Reply>> run(Call& call, ListSandboxes args) {
    if (!args.cursor.empty() && !parse_integer(args.cursor.substr(0, args.cursor.find('.')))) {
      co_return Error{Code::invalid_argument, quote(args.cursor) + " is not a cursor",
                      "Pass next_cursor as it was given."};
    }
    Reply reply;
    for (const auto& secret : call.services.vault.list(call.caller))
      reply.secrets.push_back(secret.name);
    for (const auto& [name, profile] : call.sandboxes.profiles) {
      reply.profiles.push_back(
          {name, profile.image, profile.size,
           describe_limits(profile.limits,
                           call.sandboxes.traits_of(
                               {.workspace = call.caller.workspace, .host = profile.host})),
           profile.description, capabilities_of(call, profile.image), profile.idle_timeout / 1s});
    }
    args.add_sandboxes(call, reply);
    co_return reply;
  }
};

// Zero stands for no cap.
Result<std::optional<double>> cost_cap(const Call& call, double wanted) {
  if (wanted < 0)
    return Error{Code::invalid_argument, "max_cost is negative", "Give 0 for no cap."};
  if (wanted == 0) return std::nullopt;
  if (auto priced = call.services.meter.expect_rate(); !priced) return priced.error();
  return wanted;
}

struct CreateSandbox : NewSandbox, Repeatable {
  static constexpr OperationInfo info{
      .name = "sandbox_create",
      .summary =
          "Create a Linux sandbox with bash, git, a C compiler, Python and Node, and network "
          "access. It is ready for commands when this returns, and lasts until it is deleted.",
      .route = "POST /v1/sandboxes",
      .effect = Effect::adds};
  using Reply = SandboxView;
  std::string git_repo;
  std::string git_branch;
  std::optional<std::int64_t> pr_number;
  ServiceList wanted_services;
  std::string environment_name;
  bool wait = false;

  static void describe(Fields<CreateSandbox>& fields) {
    using Self = CreateSandbox;
    fields.optional("name", &Self::name, "Lowercase letters, digits and dashes. Made up if empty.");
    fields.optional("size", &Self::size,
                    "small (2 CPUs, 4 GB; used unless the profile says otherwise), default or "
                    "medium (4, 8 GB), large (8, 16 GB), xlarge (16, 32 GB), planning (1, 2 GiB), "
                    "development (2, 4 GiB) or development-large (4, 8 GiB).");
    fields.optional("image", &Self::image, "An image's name or img_ id. Default: the profile's.")
        .max_bytes(200);
    fields.optional("profile", &Self::profile, "One of the profiles that the list gives.");
    fields.optional("host", &Self::host, "Where it runs. Default: the profile's.").max_bytes(63);
    fields.optional("browser", &Self::browser,
                    "Have Chromium and data libraries. Default: the workspace's.");
    fields.optional("desktop", &Self::desktop, "Have a desktop too. Default: the workspace's.");
    fields.optional("disk_gb", &Self::disk_gb, "Its disk limit. Default: the profile's.")
        .range(1, highest_limits.disk_bytes / gb);
    fields
        .optional("idle_timeout_seconds", &Self::idle_timeout_seconds,
                  "When it sleeps; 0 for never. Default: the profile's.")
        .range(0, 366 * 86'400);
    fields.optional(
        "services", &Self::wanted_services,
        "Servers to start at each boot and keep running, each with name, command and port.");
    fields.optional("git_repo", &Self::git_repo, "A label only: nothing is cloned.").max_bytes(kib);
    fields.optional("git_branch", &Self::git_branch, "A label only.").max_bytes(kib);
    fields.optional("pr_number", &Self::pr_number, "A label only.").range(0, INT64_MAX);
    fields
        .optional("environment", &Self::environment_name,
                  "One of the workspace's named sets of variables and secrets.")
        .max_bytes(63);
    fields.optional("max_cost", &Self::max_cost,
                    "Stop it when it has cost this much. A fork gets a cap of the same size.");
    fields.optional("shared", &Self::shared, "Let everyone in the workspace use it.");
    describe_naming(fields);
    fields.optional(
        "wait", &Self::wait,
        "Also wait until its image is built, its hooks have run and its services listen.");
  }

  static Task<Receipts::Made> make(Call& call, NewSandbox args, std::optional<Receipt> receipt) {
    args.receipt = std::move(receipt);
    const auto sandbox = co_await create_sandbox(call.sandboxes, call.caller, std::move(args));
    if (!sandbox) co_return sandbox.error();
    co_return std::vector{*sandbox};
  }

  static Task<Result<Reply>> run(Call& call, CreateSandbox args) {
    args.services = args.wanted_services.items;
    const auto environment =
        args.environment_name.empty()
            ? Environment{}
            : call.services.environments.get(call.caller.workspace, args.environment_name);
    if (!environment) co_return environment.error();
    args.environment = *environment;
    const auto cap = cost_cap(call, args.max_cost.value_or(0));
    if (!cap) co_return cap.error();
    args.max_cost = *cap;
    if (!args.git_repo.empty()) args.labels["git_repo"] = args.git_repo;
    if (!args.git_branch.empty()) args.labels["git_branch"] = args.git_branch;
    if (args.pr_number) args.labels["pr_number"] = std::to_string(*args.pr_number);

    const auto made = co_await call.sandboxes.receipts.once(
        call.caller, args.idempotency_key, to_text(encode(args)),
        std::bind_front(&make, std::ref(call), args));
    if (!made) co_return made.error();
    const SandboxPtr& sandbox = made->front();
    if (args.wait) {
      co_await wait_for_start(sandbox, never, call.stop, call.on_event);
      co_await wait_for_setup(sandbox, never, call.stop);
      if (auto settled = expect_settled(*sandbox); !settled) co_return settled.error();
    }
    Reply view = view_of(*sandbox, call);
    view.capabilities = capabilities_of(call, view.image);
    add_commands(view);
    co_return view;
  }
};

struct EnsureSandbox : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_ensure",
      .summary = "Describe a sandbox, creating it from the default profile if there is none.",
      .route = "PUT /v1/sandboxes/{sandbox}",
      .effect = Effect::adjusts,
      .watched = false};
  using Reply = SandboxView;
  std::optional<std::int64_t> idle_timeout_seconds;

  static void describe(Fields<EnsureSandbox>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("idle_timeout_seconds", &EnsureSandbox::idle_timeout_seconds,
                  "For a new one: when it sleeps.")
        .range(0, 366 * 86'400);
  }

  static Task<Result<Reply>> run(Call& call, EnsureSandbox args) {
    auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox && !args.sandbox.empty() && check_name(args.sandbox)) {
      NewSandbox wanted;
      wanted.name = args.sandbox;
      wanted.idle_timeout_seconds = args.idle_timeout_seconds;
      sandbox = co_await create_sandbox(call.sandboxes, call.caller, wanted);
      // Another call may have been first.
      if (!sandbox && sandbox.error().code == Code::conflict)
        sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    }
    if (!sandbox) co_return sandbox.error();
    co_return view_of(**sandbox, call);
  }
};

struct UpdateSandbox : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_update",
      .summary = "As its owner, change who may use a sandbox, or its cost cap.",
      .route = "PATCH /v1/sandboxes/{sandbox}",
      .effect = Effect::adjusts};
  using Reply = SandboxView;
  std::optional<bool> shared;
  std::optional<double> max_cost;

  static void describe(Fields<UpdateSandbox>& fields) {
    InSandbox::describe(fields);
    fields.optional("shared", &UpdateSandbox::shared,
                    "Whether everyone in the workspace may use it.");
    fields.optional("max_cost", &UpdateSandbox::max_cost, "For its whole life. 0 for no cap.");
  }

  static Task<Result<Reply>> run(Call& call, UpdateSandbox args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& now = (*sandbox)->record;
    if (!call.caller.reaches(now.workspace, now.owner))
      co_return Error{Code::denied, now.name + " belongs to " + now.owner, "Ask them."};
    const auto cap = cost_cap(call, args.max_cost.value_or(0));
    if (!cap) co_return cap.error();
    bool unshared = false;
    const auto changed = co_await call.sandboxes.amend(*sandbox, [&](SandboxRecord& record) {
      unshared = record.shared && args.shared == false;
      record.shared = args.shared.value_or(record.shared);
      if (args.max_cost) record.max_cost = *cap;
      return Result<>();
    });
    if (!changed) co_return changed.error();
    if (unshared) call.services.shares.cut_private((*sandbox)->record);
    co_return view_of(**sandbox, call);
  }
};

struct GetSandbox : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_get",
                                      .summary = "Describe one sandbox.",
                                      .route = "GET /v1/sandboxes/{sandbox}",
                                      .scope = Scope::read_only};
  using Reply = SandboxView;

  static Task<Result<Reply>> run(Call& call, GetSandbox args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    Reply view = view_of(**sandbox, call);
    add_commands(view);
    co_return view;
  }
};

struct DeleteSandbox : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_delete",
                                      .summary =
                                          "Delete a sandbox with its processes, files and "
                                          "checkpoints. Its forks live on. This cannot be undone.",
                                      .route = "DELETE /v1/sandboxes/{sandbox}",
                                      .effect = Effect::replaces};
  using Reply = SandboxView;

  static Task<Result<Reply>> run(Call& call, DeleteSandbox args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    if (auto gone = co_await call.sandboxes.lifecycle.remove(*sandbox); !gone)
      co_return gone.error();
    co_return view_of(**sandbox, call);
  }
};

struct DeleteByLabel {
  static constexpr OperationInfo info{.name = "sandbox_delete_all",
                                      .summary = "Delete every sandbox that has a label.",
                                      .route = "DELETE /v1/sandboxes",
                                      .effect = Effect::replaces};
  std::string label;

  struct Reply {
    std::vector<std::string> deleted;

    static void describe(Fields<Reply>& fields) {
      fields.required("deleted", &Reply::deleted, "Their names.");
    }
  };

  static void describe(Fields<DeleteByLabel>& fields) {
    fields.required("label", &DeleteByLabel::label, "KEY or KEY=VALUE.");
  }

  static Task<> delete_one(Call& call, SandboxPtr sandbox, Semaphore& slots, Result<>& outcome) {
    const auto slot = co_await slots.acquire();
    if (auto gone = co_await call.sandboxes.lifecycle.remove(sandbox); !gone)
      outcome = gone.error().during(sandbox->record.name);
  }

  static Task<Result<Reply>> run(Call& call, DeleteByLabel args) {
    if (args.label.empty())
      co_return Error{Code::invalid_argument, "the label is empty", "Give KEY or KEY=VALUE."};
    Semaphore slots(6);
    Result<> outcome;
    Reply reply;
    std::vector<Task<>> deletions;
    for (const auto& sandbox : call.sandboxes.registry.list(call.caller)) {
      if (!has_label(sandbox->record.labels, args.label)) continue;
      reply.deleted.push_back(sandbox->record.name);
      deletions.push_back(delete_one(call, sandbox, slots, outcome));
    }
    co_await all_of(std::move(deletions));
    if (!outcome) co_return outcome.error();
    co_return reply;
  }
};

}  // namespace

std::vector<Operation> sandbox_operations() {
  return {declare<ListSandboxes>(), declare<CreateSandbox>(), declare<EnsureSandbox>(),
          declare<GetSandbox>(),    declare<UpdateSandbox>(), declare<DeleteSandbox>(),
          declare<DeleteByLabel>()};
}

}  // namespace paddock
