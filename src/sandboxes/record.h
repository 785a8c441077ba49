#pragma once

#include "hosts/host.h"
#include "sandboxes/profile.h"
#include "wire/setup_protocol.h"

namespace paddock {

enum class Status : std::uint8_t { starting, running, sleeping, stopped, failed, deleted };

std::string_view status_name(Status status);
bool may_become(Status from, Status to);

template <>
struct Codec<Status> {
  static json::object type();
  static Result<> decode(Status& out, const json::value& value, const Decoding& decoding);
  static json::value encode(Status value, std::string& attachments);
};

// What must be kept of a machine.
enum class Need : std::uint8_t { nothing, files, everything };

// A folder that was brought in, as it was then. Its changes are counted from there.
struct Upload {
  std::string path;
  std::string source;  // Where the caller has it.
  std::string snapshot;

  static void describe(Fields<Upload>& fields);
};

// The call that made a sandbox, if it had an idempotency key. Both are digests.
struct Receipt {
  std::string key;
  std::string arguments;

  static void describe(Fields<Receipt>& fields);
};

struct Checkpoint {
  std::string name;
  std::string snapshot;  // A machine that is never started.
  bool memory = false;
  std::int64_t created_unix_ms = 0;
  std::vector<Upload> uploads;
  std::int64_t dump_bytes = 0;
  // The machine that it was made of, and all that this had written by then.
  std::string source;
  std::int64_t disk_bytes = 0;

  static void describe(Fields<Checkpoint>& fields);
};

struct Hold {
  std::int64_t until_unix_ms = 0;
  std::string reason;

  static void describe(Fields<Hold>& fields);
};

struct Share {
  std::int64_t port = 0;
  std::string label;  // The first part of its host name.
  bool is_private = false;

  static void describe(Fields<Share>& fields);
};

// A secret whose value has been in a sandbox, and so may still lie there.
struct GivenSecret {
  std::string name;
  std::string person;  // Empty for one of the whole workspace.
  std::string sealed;

  static void describe(Fields<GivenSecret>& fields);
};

// Both are private keys in PEM, sealed.
struct SshKeys {
  std::string client;
  std::string host;

  static void describe(Fields<SshKeys>& fields);
};

// What the database holds of a sandbox. Released fields keep their names and meanings.
struct SandboxRecord {
  std::string id;
  std::string workspace;
  std::string owner;
  std::string name;
  Status status = Status::starting;
  std::string machine;
  std::string host;
  std::string profile;
  std::string size;
  Limits limits;
  std::string image_name;
  Image image;  // Empty while it is being built.
  StringMap labels;
  std::int64_t created_unix_ms = 0;
  // Why it failed, or what its next user must be told.
  std::string notice;
  // At rest: whether its processes are saved. Running: whether it started with saved ones.
  bool memory = false;
  std::string parent;  // Of a fork: the id of its parent.
  std::string origin;  // The snapshot that it began as, unless it began blank.
  std::vector<Upload> uploads;
  std::optional<Receipt> receipt;
  std::vector<Checkpoint> checkpoints;
  Hold hold;
  std::optional<std::int64_t> expires_unix_ms;

  // What its creator chose in place of the profile's. Forks inherit these.
  std::optional<std::int64_t> idle_timeout_ms;
  std::vector<Service> services;
  // Shared with its forks, since on_create has run for them too. Empty if it ignores all that its
  // profile says about setting up.
  std::string lineage;
  bool created = false;  // on_create is over, so its secrets are not given again.

  StringMap env;                           // Of its environment.
  Strings secrets;                         // Likewise, for every command.
  std::vector<GivenSecret> given_secrets;  // Oldest first. Forks inherit them.
  std::optional<double> max_cost;

  bool shared = false;    // Everyone in the workspace may use it.
  bool internal = false;  // It is the gateway's own: nobody sees it, and it ends with the gateway.
  Strings connections;    // In JSON, as they were when it started.
  std::int64_t woke_unix_ms = 0;

  // Its ways in, which forks never inherit.
  std::vector<Share> shares;
  std::optional<SshKeys> ssh;
  std::int64_t link_generation = 0;  // Links of an earlier one are revoked.

  // As they were when it came to rest.
  wire::SetupState setup;
  std::int64_t used_unix_ms = 0;
  // What its machine had written at that time or at its last checkpoint, and its saved memory.
  std::int64_t disk_bytes = 0;
  std::int64_t dump_bytes = 0;
  // The files that it began with, once no parent or checkpoint counts them any more.
  std::int64_t inherited_bytes = 0;
  std::string restored_from;  // The snapshot of that checkpoint, while it counts them.

  static void describe(Fields<SandboxRecord>& fields);
  // Tells its host from those of other workspaces. Empty for the local one.
  [[nodiscard]] std::string host_key() const {
    return host.empty() || host == local_host ? "" : workspace + "/" + host;
  }
  [[nodiscard]] std::string audience() const { return shared ? "" : owner; }
};

bool is_held(const SandboxRecord& record);

// Every machine that the record refers to, its own first.
std::vector<std::pair<std::string, Need>> machines_of(const SandboxRecord& record);

}  // namespace paddock
