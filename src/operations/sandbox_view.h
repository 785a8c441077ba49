#pragma once

#include "base/codecs.h"
#include "operations/operation.h"
#include "sandboxes/creation.h"

namespace paddock {

struct HoldView {
  std::string expires_at;
  std::string reason;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.optional("expires_at", &HoldView::expires_at, "When the hold ends.");
    fields.optional("reason", &HoldView::reason, "Why it is held.");
  }
};

struct ShareView {
  std::int64_t port = 0;
  std::string url;
  std::string access;

  static void describe(Fields<ShareView>& fields) {
    fields.required("port", &ShareView::port);
    fields.required("url", &ShareView::url);
    fields.required("access", &ShareView::access);
  }
};

// A sandbox as callers see it.
struct SandboxView {
  std::string name;
  std::string id;
  Status status = Status::starting;
  std::string size;
  std::string region;
  std::string host;
  std::string profile;
  std::string image;
  std::string resources;
  std::string persistence;
  std::string created_at;
  StringMap labels;
  std::optional<bool> memory;
  std::string parent;
  std::string expires_at;
  std::optional<HoldView> hold;
  std::string note;
  std::string workspace;
  std::string problem;
  std::vector<Service> services;
  std::vector<ShareView> shares;
  std::string owner;
  bool shared = false;
  std::optional<double> max_cost;
  std::optional<std::int64_t> idle_seconds;
  std::vector<std::string> capabilities;
  std::vector<std::string> checkpoints;
  std::string parent_checkpoint;
  std::string user;
  std::string workdir;
  std::string ssh_command;
  std::string mount_command;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("name", &SandboxView::name, "Unique in the workspace.");
    fields.required("id", &SandboxView::id, "Its sbx_ id.");
    fields.required("status", &SandboxView::status, "Where it is in its life.");
    fields.required("size", &SandboxView::size, "The size's name.");
    fields.required("region", &SandboxView::region, "The host's region.");
    fields.required("host", &SandboxView::host, "Where it runs.");
    fields.required("profile", &SandboxView::profile, "The profile that it was made from.");
    fields.required("image", &SandboxView::image, "The image that it was made from.");
    fields.required("resources", &SandboxView::resources, "Its limits, in words.");
    fields.required("persistence", &SandboxView::persistence,
                    "What survives, and whether it sleeps.");
    fields.required("created_at", &SandboxView::created_at, "In RFC 3339.");
    fields.required("owner", &SandboxView::owner, "Whose it is.");
    fields.optional("shared", &SandboxView::shared, "Everyone in the workspace may use it.");
    fields.optional("max_cost", &SandboxView::max_cost,
                    "It is stopped when it has cost this much.");
    fields.optional("labels", &SandboxView::labels, "Its labels.");
    fields.optional("memory", &SandboxView::memory,
                    "At rest: whether its processes are saved. After a fork or a start: whether "
                    "they came along.");
    fields.optional("parent", &SandboxView::parent,
                    "The id of the sandbox that it was forked from.");
    fields.optional("parent_checkpoint", &SandboxView::parent_checkpoint,
                    "Which of that one's checkpoints, while it is there.");
    fields.optional("checkpoints", &SandboxView::checkpoints, "The names of its own.");
    fields.optional("expires_at", &SandboxView::expires_at, "When it will be deleted.");
    fields.optional("hold", &SandboxView::hold, "While it is held awake: expires_at and reason.");
    fields.optional("note", &SandboxView::note, "What it waits for, or what happened to it.");
    fields.required("workspace", &SandboxView::workspace,
                    "How far it has set itself up: creating, starting, ready or failed.");
    fields.optional("problem", &SandboxView::problem, "If that failed: what went wrong.");
    fields.optional("services", &SandboxView::services, "Each with name, command and maybe port.");
    fields.optional("shares", &SandboxView::shares,
                    "Each with port, url and access. A read-only key sees none.");
    fields.optional("idle_seconds", &SandboxView::idle_seconds,
                    "In a list: how long it has not been used.");
    fields.optional("capabilities", &SandboxView::capabilities,
                    "From a create: filesystem, shell, python, and maybe browser and desktop.");
    fields.optional("user", &SandboxView::user, "Whom its commands and tools act as, if not root.");
    fields.optional("workdir", &SandboxView::workdir, "Where they run, if not in /workspace.");
    fields.optional(
        "ssh_command", &SandboxView::ssh_command,
        "Not in a list. It runs wherever `paddock` is signed in, and a command may be appended.");
    fields.optional("mount_command", &SandboxView::mount_command,
                    "Likewise: mounts the folder where commands run. A folder may be appended.");
  }
};

struct Repeatable {
  std::string idempotency_key;
};

template <class Arguments>
void describe_naming(Fields<Arguments>& fields) {
  fields.optional("labels", &Naming::labels, "Your own keys and values, to find it by.")
      .max_bytes(8 * kib);
  fields
      .optional("ttl_seconds", &Naming::ttl_seconds,
                "Delete it after this long. Default, and 0: never.")
      .range(0, 366 * 86'400);
  fields
      .optional("idempotency_key", &Repeatable::idempotency_key,
                "A repeat with the same key gives what the first call made. Also the header "
                "Idempotency-Key.")
      .max_bytes(255);
}

SandboxView view_of(const Sandbox& sandbox, const Call& call);
// For one that has just started.
SandboxView view_with_memory(const Sandbox& sandbox, const Call& call);
void add_commands(SandboxView& view);

std::optional<HoldView> hold_view(const SandboxRecord& record);
std::string describe_limits(const Limits& limits, const Traits& traits);

}  // namespace paddock
