#include "operations/catalog.h"
#include "operations/sandbox_view.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

struct ProfileView {
  std::string name;
  std::string image;
  std::string size;
  std::string resources;

  static void describe(Fields<ProfileView>& fields) {
    fields.required("name", &ProfileView::name);
    fields.required("image", &ProfileView::image);
    fields.required("size", &ProfileView::size);
    fields.required("resources", &ProfileView::resources);
  }
};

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

  struct Reply {
    std::vector<SandboxView> sandboxes;
    std::vector<ProfileView> profiles;

    static void describe(Fields<Reply>& fields) {
      fields.required("sandboxes", &Reply::sandboxes, "Oldest first.");
      fields.required("profiles", &Reply::profiles, "Each with name, image, size and resources.");
    }
  };

  static void describe(Fields<ListSandboxes>& fields) {
    fields.optional("label", &ListSandboxes::label,
                    "Only those with this label: KEY or KEY=VALUE.");
  }

  static Task<Result<Reply>> run(Call& call, ListSandboxes args) {
    const Traits& traits = call.sandboxes.traits;
    Reply reply;
    for (const auto& sandbox : call.sandboxes.registry.list(call.caller)) {
      if (args.label.empty() || has_label(sandbox->record.labels, args.label)) {
        reply.sandboxes.push_back(view_of(*sandbox, call.sandboxes));
      }
    }
    for (const auto& [name, profile] : call.sandboxes.profiles) {
      reply.profiles.push_back(
          {name, profile.image, profile.size, describe_limits(profile.limits, traits)});
    }
    co_return reply;
  }
};

struct CreateSandbox : NewSandbox {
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
    fields.optional("git_repo", &Self::git_repo, "A label only: nothing is cloned.").max_bytes(kib);
    fields.optional("git_branch", &Self::git_branch, "A label only.").max_bytes(kib);
    fields.optional("pr_number", &Self::pr_number, "A label only.").range(0, INT64_MAX);
    describe_labels_and_ttl(fields);
    fields.optional("wait", &Self::wait,
                    "If its image must be built first, wait for that instead of returning it as "
                    "starting.");
  }

  static Task<Result<Reply>> run(Call& call, CreateSandbox args) {
    if (!args.git_repo.empty()) args.labels["git_repo"] = args.git_repo;
    if (!args.git_branch.empty()) args.labels["git_branch"] = args.git_branch;
    if (args.pr_number) args.labels["pr_number"] = std::to_string(*args.pr_number);

    const auto sandbox = co_await create_sandbox(call.sandboxes, call.caller, args);
    if (!sandbox) co_return sandbox.error();
    if (args.wait) {
      co_await wait_for_start(*sandbox, never, call.stop, call.on_event);
      if ((*sandbox)->record.status != Status::running) co_return not_ready(**sandbox);
    }
    co_return view_of(**sandbox, call.sandboxes);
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
    co_return view_of(**sandbox, call.sandboxes);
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
    const auto turn = co_await (*sandbox)->transition.acquire();
    if (auto gone = co_await call.sandboxes.lifecycle.destroy(*sandbox); !gone)
      co_return gone.error();
    co_return view_of(**sandbox, call.sandboxes);
  }
};

}  // namespace

std::vector<Operation> sandbox_operations() {
  return {declare<ListSandboxes>(), declare<CreateSandbox>(), declare<GetSandbox>(),
          declare<DeleteSandbox>()};
}

}  // namespace paddock
