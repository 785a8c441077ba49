#pragma once

#include "api/common_arguments.h"
#include "api/host_types.h"
#include "api/operation.h"
#include "api/sandbox_types.h"

namespace paddock::api {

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
    fields.optional("label", &ListSandboxes::label, "Only those with this label: KEY or KEY=VALUE.")
        .audited();
    fields.optional("limit", &ListSandboxes::limit, "The most to return. Default 1,000.")
        .range(1, 1000);
    fields.optional("cursor", &ListSandboxes::cursor, "The next_cursor of the page before.")
        .max_bytes(100);
  }
};

struct CreateSandbox : SandboxOptions {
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
    fields.optional("name", &Self::name, "Lowercase letters, digits and dashes. Made up if empty.")
        .audited(AuditRole::subject)
        .headline();
    fields.optional("size", &Self::size,
                    "small (2 CPUs, 4 GB; used unless the profile says otherwise), default or "
                    "medium (4, 8 GB), large (8, 16 GB), xlarge (16, 32 GB), planning (1, 2 GiB), "
                    "development (2, 4 GiB) or development-large (4, 8 GiB).");
    fields.optional("image", &Self::image, "An image's name or img_ id. Default: the profile's.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.optional("profile", &Self::profile, "One of the profiles that the list gives.");
    fields.optional("host", &Self::host, "Where it runs. Default: the profile's.").max_bytes(63);
    fields.optional("browser", &Self::browser,
                    "Have Chromium and data libraries. Default: the workspace's.");
    fields.optional("desktop", &Self::desktop, "Have a desktop too. Default: the workspace's.");
    fields.optional("cpus", &Self::cpus, "In place of the size's.")
        .range(1, highest_limits.cpu_millis / 1000);
    fields.optional("memory_bytes", &Self::memory_bytes, "Likewise.")
        .range(lowest_limits.memory_bytes, highest_limits.memory_bytes);
    fields.optional("disk_gb", &Self::disk_gb, "Its disk limit. Default: the profile's.")
        .range(1, highest_limits.disk_bytes / gb);
    fields
        .optional("idle_timeout_seconds", &Self::idle_timeout_seconds,
                  "When it sleeps; 0 for never. Default: the profile's.")
        .range(0, 366 * 86'400);
    fields.optional(
        "services", &Self::wanted_services,
        "Servers to start at each boot and keep running, each with name, command and port.");
    fields
        .optional("volumes", &Self::volumes,
                  "Volumes to mount, each as NAME:/path or NAME:/path:ro.")
        .audited()
        .max_bytes(16 * kib);
    fields
        .optional("folders", &Self::folders,
                  "For `paddock new --mount`, which gets their ids from the gateway's machine.")
        .sensitive()
        .max_bytes(16 * kib);
    fields.optional("git_repo", &Self::git_repo, "A label only: nothing is cloned.").max_bytes(kib);
    fields.optional("git_branch", &Self::git_branch, "A label only.").max_bytes(kib);
    fields.optional("pr_number", &Self::pr_number, "A label only.").range(0, INT64_MAX);
    fields
        .optional("environment", &Self::environment_name,
                  "One of the workspace's named sets of variables and secrets.")
        .max_bytes(63);
    fields
        .optional("max_cost", &Self::max_cost,
                  "Stop it when it has cost this much. A fork gets a cap of the same size.")
        .audited();
    fields.optional("shared", &Self::shared, "Let everyone in the workspace use it.").audited();
    describe_naming(fields);
    OwnSettings::describe(fields);
    fields.optional(
        "wait", &Self::wait,
        "Also wait until its image is built, its hooks have run and its services listen.");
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
};

struct UpdateSandbox : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_update",
                                      .summary =
                                          "As its owner, change a sandbox's size, network rules, "
                                          "cost cap or audience, also while it runs.",
                                      .route = "PATCH /v1/sandboxes/{sandbox}",
                                      .effect = Effect::adjusts};
  using Reply = SandboxView;
  std::optional<bool> shared;
  std::optional<double> max_cost;
  std::optional<double> cpus;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> disk_bytes;
  Strings allow;
  Strings deny;
  std::optional<ProjectSettings> project;
  std::optional<Restriction> restriction;
  std::optional<std::vector<HeaderRule>> header_rules;

  static void describe(Fields<UpdateSandbox>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("shared", &UpdateSandbox::shared, "Whether everyone in the workspace may use it.")
        .audited();
    fields.optional("max_cost", &UpdateSandbox::max_cost, "For its whole life. 0 for no cap.")
        .audited();
    fields.optional("cpus", &UpdateSandbox::cpus, "Such as 0.5 or 4.").audited();
    fields.optional("memory_bytes", &UpdateSandbox::memory_bytes, "Its memory limit.")
        .audited()
        .range(lowest_limits.memory_bytes, highest_limits.memory_bytes);
    fields.optional("disk_bytes", &UpdateSandbox::disk_bytes, "Its disk limit.")
        .audited()
        .range(lowest_limits.disk_bytes, highest_limits.disk_bytes);
    fields
        .optional(
            "allow", &UpdateSandbox::allow,
            "Network rules to add, or to take off its own deny list. This needs the scope full.")
        .audited()
        .max_bytes(16 * kib);
    fields
        .optional("deny", &UpdateSandbox::deny,
                  "Network rules to add. Open connections that they cover are cut.")
        .audited()
        .max_bytes(16 * kib);
    fields
        .optional("restriction", &UpdateSandbox::restriction,
                  "In place of its last one. One that closes less needs the scope full.")
        .audited();
    fields.optional("header_rules", &UpdateSandbox::header_rules, "In place of its last ones.")
        .sensitive();
    fields.optional("project", &UpdateSandbox::project,
                    "For a dev container: a user, a workdir, a wrapper and an on_start command, as "
                    "in a profile.");
  }
};

struct SetExpiry : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_expire",
                                      .summary = "Move the moment at which a sandbox expires.",
                                      .route = "PUT /v1/sandboxes/{sandbox}/expiry",
                                      .effect = Effect::replaces};
  using Reply = SandboxView;
  std::int64_t ttl_seconds = 0;
  bool only_later = false;

  static void describe(Fields<SetExpiry>& fields) {
    InSandbox::describe(fields);
    fields.required("ttl_seconds", &SetExpiry::ttl_seconds, "From now. 0 for never.")
        .audited()
        .range(0, 366 * 86'400);
    fields.optional("only_later", &SetExpiry::only_later,
                    "Leave a later moment, or none, as it is.");
  }
};

struct GetSandbox : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_get",
                                      .summary = "Describe one sandbox.",
                                      .route = "GET /v1/sandboxes/{sandbox}",
                                      .scope = Scope::read_only};
  using Reply = SandboxView;
};

struct DeleteSandbox : InSandbox {
  static constexpr OperationInfo info{.name = "sandbox_delete",
                                      .summary =
                                          "Delete a sandbox with its processes, files and "
                                          "checkpoints. Its forks live on. This cannot be undone.",
                                      .route = "DELETE /v1/sandboxes/{sandbox}",
                                      .effect = Effect::replaces};
  using Reply = SandboxView;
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
    fields.required("label", &DeleteByLabel::label, "KEY or KEY=VALUE.").audited();
  }
};

using SandboxOperations = OperationList<ListSandboxes, CreateSandbox, EnsureSandbox, GetSandbox,
                                        UpdateSandbox, SetExpiry, DeleteSandbox, DeleteByLabel>;

}  // namespace paddock::api
