#pragma once

// What callers say of sandboxes, and are told.

#include "api/ssh_command.h"
#include "base/enums.h"
#include "base/fields.h"
#include "base/units.h"

namespace paddock {

inline constexpr auto default_profile = "default";

enum class Status : std::uint8_t { starting, running, sleeping, stopped, failed, deleted };

constexpr auto enum_names(Status /*value*/) {
  return std::to_array<std::string_view>(
      {"starting", "running", "sleeping", "stopped", "failed", "deleted"});
}

// A server that is started at each boot, and again whenever it ends.
struct Service {
  std::string name;
  std::string command;
  std::optional<std::int64_t> port;

  static void describe(Fields<Service>& fields) {
    fields.optional("name", &Service::name);
    fields.required("command", &Service::command).max_bytes(16 * kib);
    fields.optional("port", &Service::port).range(3, 65'535);
  }
};

// Services as an argument: a list of objects, as the schema says. Models also send bare commands,
// or an object with the names as keys, as a profile has it.
struct ServiceList {
  std::vector<Service> items;

  [[nodiscard]] bool empty() const { return items.empty(); }
};

template <>
struct Codec<ServiceList> {
  static json::object type() { return Codec<std::vector<Service>>::type(); }
  static Result<> decode(ServiceList& out, const json::value& value, const Decoding& decoding);
  static json::value encode(const ServiceList& list, std::string& attachments) {
    return Codec<std::vector<Service>>::encode(list.items, attachments);
  }
};

// A volume or a folder in a sandbox.
struct Mount {
  std::string
      source;  // The name of a volume, or the fld_ id of a folder that the operator was handed.
  std::string target;
  bool writable = false;

  // From SOURCE:/PATH, maybe with :ro or :rw. A volume is writable by default, and a folder is not.
  static Result<Mount> parse(std::string_view text);
  [[nodiscard]] bool is_folder() const;
  // As `parse` takes it, but without the id of a folder, which would let anyone mount that.
  [[nodiscard]] std::string shown() const;

  static void describe(Fields<Mount>& fields) {
    fields.required("source", &Mount::source);
    fields.required("target", &Mount::target);
    fields.optional("writable", &Mount::writable);
  }
};

// What a sandbox has in place of its profile's user, and after its wrapper and hooks.
struct ProjectSettings {
  std::string user;
  std::string workdir;
  std::string wrapper;
  std::string on_start;

  static void describe(Fields<ProjectSettings>& fields) {
    fields.optional("user", &ProjectSettings::user).max_bytes(200);
    fields.optional("workdir", &ProjectSettings::workdir).max_bytes(4 * kib);
    fields.optional("wrapper", &ProjectSettings::wrapper).max_bytes(16 * kib);
    fields.optional("on_start", &ProjectSettings::on_start).max_bytes(16 * kib);
  }
};

// Closes a part of the network that a profile leaves open. It never opens more.
struct Restriction {
  Strings deny;
  Strings except;

  static void describe(Fields<Restriction>& fields) {
    fields.optional("deny", &Restriction::deny).max_bytes(64 * kib);
    fields.optional("except", &Restriction::except).max_bytes(64 * kib);
  }
};

// Headers that the gateway sets on a sandbox's HTTPS requests to a host.
struct HeaderRule {
  // In a value, the name of a secret and a closing brace follow this.
  static constexpr std::string_view secret_opening = "${secret:";
  std::string host;
  StringMap headers;

  static void describe(Fields<HeaderRule>& fields) {
    fields.required("host", &HeaderRule::host).max_bytes(300);
    fields.optional("headers", &HeaderRule::headers).max_bytes(16 * kib);
  }
};

enum class OnExpiry : std::uint8_t { remove, stop, stop_without_memory };

constexpr auto enum_names(OnExpiry /*value*/) {
  return std::to_array<std::string_view>({"delete", "stop", "stop-without-memory"});
}

// What a sandbox's creator gives it besides its profile. Its forks have the same.
struct OwnSettings {
  StringMap env;
  std::optional<OnExpiry> on_expiry;
  std::optional<Restriction> restriction;
  std::vector<HeaderRule> header_rules;
  StringMap annotations;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields
        .optional("env", &OwnSettings::env,
                  "Variables for every command. They are stored with the sandbox, and never shown.")
        .sensitive()
        .max_bytes(mib);
    fields.optional("on_expiry", &OwnSettings::on_expiry,
                    "What happens after ttl_seconds. Default: delete.");
    fields
        .optional("restriction", &OwnSettings::restriction,
                  "Network rules to deny, and those to except from that.")
        .audited();
    fields
        .optional("header_rules", &OwnSettings::header_rules,
                  "Each with a host, and headers to set on HTTPS requests to it. A value may hold "
                  "${secret:NAME}.")
        .sensitive();
    fields
        .optional("annotations", &OwnSettings::annotations,
                  "Keys and values for the program that manages it.")
        .max_bytes(256 * kib);
  }
};

// What a new sandbox and a fork both take.
struct Naming {
  std::string name;
  StringMap labels;
  std::optional<std::int64_t> ttl_seconds;
  std::string idempotency_key;
};

struct SandboxOptions : Naming, OwnSettings {
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> memory_bytes;
  std::string profile;
  std::string size;
  std::string image;
  std::string host;
  std::optional<std::int64_t> disk_gb;
  std::optional<std::int64_t> idle_timeout_seconds;
  std::optional<bool> browser;
  std::optional<bool> desktop;
  std::optional<double> max_cost;
  bool shared = false;
  Strings volumes;
  Strings folders;
};

struct ForkOptions : Naming {
  std::int64_t count = 1;
  std::string checkpoint;
  std::optional<bool> memory;
};

template <class Arguments>
void describe_naming(Fields<Arguments>& fields) {
  fields.optional("labels", &Naming::labels, "Your own keys and values, to find it by.")
      .max_bytes(64 * kib);
  fields
      .optional("ttl_seconds", &Naming::ttl_seconds,
                "Delete it after this long. Default, and 0: never.")
      .range(0, 366 * 86'400);
  fields
      .optional("idempotency_key", &Naming::idempotency_key,
                "A repeat with the same key gives what the first call made. Also the header "
                "Idempotency-Key.")
      .max_bytes(255);
}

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
  Strings mounts;
  Strings allow;
  Strings deny;
  std::optional<OnExpiry> on_expiry;
  std::optional<Restriction> restriction;
  Strings header_hosts;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("name", &SandboxView::name, "Unique in the workspace.").names_sandbox();
    fields.required("id", &SandboxView::id, "Its sbx_ id.").audited(AuditRole::subject);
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
    fields.optional("expires_at", &SandboxView::expires_at, "When it will be deleted, or stopped.");
    fields.optional("on_expiry", &SandboxView::on_expiry, "Which of the two, if that was chosen.");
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
    fields.optional("mounts", &SandboxView::mounts,
                    "Its volumes and mounted folders, which its forks share.");
    fields.optional("allow", &SandboxView::allow,
                    "Network rules of its own, beside its profile's.");
    fields.optional("deny", &SandboxView::deny, "Likewise.");
    fields.optional("restriction", &SandboxView::restriction, "As it was given.");
    fields.optional("header_hosts", &SandboxView::header_hosts, "Those of its header rules.");
    fields.optional(
        "ssh_command", &SandboxView::ssh_command,
        "Not in a list. It runs wherever `paddock` is signed in, and a command may be appended.");
    fields.optional("mount_command", &SandboxView::mount_command,
                    "Likewise: mounts the folder where commands run. A folder may be appended.");
  }
};

}  // namespace paddock
