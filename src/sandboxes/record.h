#pragma once

#include "builtin_images/image_name.h"
#include "hosts/host.h"
#include "sandboxes/profile.h"
#include "wire/setup_protocol.h"

namespace paddock {
bool may_become(Status from, Status to);

// What must be kept of an instance.
enum class Need : std::uint8_t { nothing, files, everything };

// A new one outdates those of its folder with the same role or a later one.
enum class UploadRole : std::uint8_t {
  original,
  merged,   // What the folder and the sandbox last had in common, after an apply or a push.
  offered,  // It becomes that once the caller says that it has taken the changes.
};

constexpr auto enum_names(UploadRole /*value*/) {
  return std::to_array<std::string_view>({"original", "merged", "offered"});
}

// A folder that was brought in, as it was then. Its changes are counted from there.
struct Upload {
  std::string path;
  std::string source;  // Where the caller has it.
  SnapshotId snapshot;
  UploadRole role = UploadRole::original;
  std::string offer;  // The caller's name for it.
  // What the sandbox had there besides, and so is not missing from the caller's folder. Not always
  // known.
  std::optional<Strings> others;
  StringMap conflicts;  // That the caller has left unresolved, with its notes.

  static void describe(Fields<Upload>& fields);
};

// The call that made a sandbox, if it had an idempotency key. Both are digests.
struct IdempotencyKey {
  std::string key;
  std::string arguments;

  static void describe(Fields<IdempotencyKey>& fields);
};

struct Checkpoint {
  std::string name;
  SnapshotId snapshot;  // An instance that is never started.
  bool memory = false;
  std::int64_t created_unix_ms = 0;
  std::vector<Upload> uploads;
  std::int64_t dump_bytes = 0;
  // The instance that it was made of, and all that this had written by then.
  std::string source;
  std::int64_t disk_bytes = 0;

  static void describe(Fields<Checkpoint>& fields);
};

struct Hold {
  std::int64_t until_unix_ms = 0;
  std::string reason;

  static void describe(Fields<Hold>& fields);
};

// What the database holds of a sandbox. Released fields keep their names and meanings.
struct SandboxRecord {
  std::string id;
  std::string workspace;
  std::string owner;
  std::string name;
  Status status = Status::starting;
  InstanceId instance;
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
  SnapshotId origin;   // The snapshot that it began as, unless it began blank.
  std::vector<Upload> uploads;
  std::optional<IdempotencyKey> idempotency_key;
  std::vector<Checkpoint> checkpoints;
  Hold hold;
  std::optional<std::int64_t> expires_unix_ms;

  // What its creator chose in place of the profile's. Forks inherit these.
  std::optional<std::int64_t> idle_timeout_ms;
  std::vector<Service> services;
  std::vector<Mount> mounts;
  Strings allow;  // Network rules beside the profile's.
  Strings deny;
  ProjectSettings project;
  OwnSettings own;
  // Shared with its forks, since on_create has run for them too. Empty if it ignores all that its
  // profile says about setting up.
  std::string lineage;
  bool created = false;  // on_create is over, so its secrets are not given again.

  StringMap env;    // Of its environment.
  Strings secrets;  // Likewise, for every command.
  std::optional<double> max_cost;

  bool shared = false;    // Everyone in the workspace may use it.
  bool internal = false;  // It is the gateway's own: nobody sees it, and it ends with the gateway.
  // It is internal, but lasts until it expires. It may run containers whatever its profile says.
  bool builds_images = false;
  bool becomes_template = false;  // It is internal, and counts toward no quota. Not stored.
  std::int64_t woke_unix_ms = 0;
  std::string creator_key;  // The id of the API key that made it, if one did.

  // As they were when it came to rest.
  wire::SetupState setup;
  std::int64_t used_unix_ms = 0;
  // What its instance had written at that time or at its last checkpoint, and its saved memory.
  std::int64_t disk_bytes = 0;
  std::int64_t dump_bytes = 0;
  // The files that it began with, once no parent or checkpoint counts them any more.
  std::int64_t inherited_bytes = 0;
  SnapshotId restored_from;  // The snapshot of that checkpoint, while it counts them.

  // The members of the stored JSON that belong to features.
  json::value feature_json = json::object();

  static void describe(Fields<SandboxRecord>& fields);

  // `Data` is a feature's own struct, with a field table whose fields are all optional.
  template <class Data>
  [[nodiscard]] Data feature_data() const {
    return decode<Data>(feature_json).value_or(Data{});
  }

  template <class Data>
  void set_feature_data(const Data& data) {
    replace_feature_json(fields_of<Data>(), encode(data));
  }

  void replace_feature_json(FieldList fields, const json::value& members);
  // Tells its host from those of other workspaces. Empty for the local one.
  [[nodiscard]] std::string host_key() const {
    return host.empty() || host == local_host ? "" : workspace + "/" + host;
  }
  [[nodiscard]] std::string audience() const { return shared ? "" : owner; }
};

std::string record_to_text(const SandboxRecord& record);
Result<SandboxRecord> record_from_text(std::string_view text);

// Gives a new record all that makes it run like `model`.
void take_settings(const SandboxRecord& model, SandboxRecord& record);

bool is_held(const SandboxRecord& record);

// Every instance that the record refers to, its own first.
std::vector<std::pair<std::string, Need>> instances_of(const SandboxRecord& record);

}  // namespace paddock
