#include "sandboxes/record.h"

#include <algorithm>
#include <array>

#include "base/codecs.h"
#include "base/ids.h"

namespace paddock {
namespace {

// Besides these, any sandbox may fail or be deleted.
constexpr std::array<std::pair<Status, Status>, 6> transitions{{
    {Status::starting, Status::running},
    {Status::running, Status::sleeping},
    {Status::running, Status::stopped},
    {Status::sleeping, Status::running},
    {Status::sleeping, Status::stopped},
    {Status::stopped, Status::running},
}};

}  // namespace

bool may_become(Status from, Status to) {
  if (from == Status::deleted) return false;
  if (to == from || to == Status::failed || to == Status::deleted) return true;
  return std::ranges::count(transitions, std::pair(from, to)) > 0;
}

void SandboxRecord::describe(Fields<SandboxRecord>& fields) {
  fields.required("id", &SandboxRecord::id);
  fields.required("workspace", &SandboxRecord::workspace);
  fields.required("owner", &SandboxRecord::owner);
  fields.required("name", &SandboxRecord::name);
  fields.required("status", &SandboxRecord::status);
  fields.required("machine", &SandboxRecord::instance);
  fields.required("host", &SandboxRecord::host);
  fields.required("profile", &SandboxRecord::profile);
  fields.required("size", &SandboxRecord::size);
  fields.required("limits", &SandboxRecord::limits);
  fields.required("image_name", &SandboxRecord::image_name);
  fields.required("image", &SandboxRecord::image);
  fields.optional("labels", &SandboxRecord::labels);
  fields.required("created_unix_ms", &SandboxRecord::created_unix_ms);
  fields.optional("notice", &SandboxRecord::notice);
  fields.optional("memory", &SandboxRecord::memory);
  fields.optional("parent", &SandboxRecord::parent);
  fields.optional("origin", &SandboxRecord::origin);
  fields.optional("uploads", &SandboxRecord::uploads);
  fields.optional("receipt", &SandboxRecord::idempotency_key);
  fields.optional("checkpoints", &SandboxRecord::checkpoints);
  fields.optional("hold", &SandboxRecord::hold);
  fields.optional("expires_unix_ms", &SandboxRecord::expires_unix_ms);
  fields.optional("idle_timeout_ms", &SandboxRecord::idle_timeout_ms);
  fields.optional("services", &SandboxRecord::services);
  fields.optional("mounts", &SandboxRecord::mounts);
  fields.optional("allow", &SandboxRecord::allow);
  fields.optional("deny", &SandboxRecord::deny);
  fields.optional("project", &SandboxRecord::project);
  fields.optional("own", &SandboxRecord::own);
  fields.optional("creator_key", &SandboxRecord::creator_key);
  fields.optional("builds_images", &SandboxRecord::builds_images);
  fields.optional("lineage", &SandboxRecord::lineage);
  fields.optional("created", &SandboxRecord::created);
  fields.optional("env", &SandboxRecord::env);
  fields.optional("secrets", &SandboxRecord::secrets);
  fields.optional("max_cost", &SandboxRecord::max_cost);
  fields.optional("shared", &SandboxRecord::shared);
  fields.optional("internal", &SandboxRecord::internal);
  fields.optional("woke_unix_ms", &SandboxRecord::woke_unix_ms);
  fields.optional("setup", &SandboxRecord::setup);
  fields.optional("used_unix_ms", &SandboxRecord::used_unix_ms);
  fields.optional("disk_bytes", &SandboxRecord::disk_bytes);
  fields.optional("dump_bytes", &SandboxRecord::dump_bytes);
  fields.optional("inherited_bytes", &SandboxRecord::inherited_bytes);
  fields.optional("restored_from", &SandboxRecord::restored_from);
}

void Checkpoint::describe(Fields<Checkpoint>& fields) {
  fields.required("name", &Checkpoint::name);
  fields.required("snapshot", &Checkpoint::snapshot);
  fields.required("memory", &Checkpoint::memory);
  fields.required("created_unix_ms", &Checkpoint::created_unix_ms);
  fields.optional("uploads", &Checkpoint::uploads);
  fields.optional("dump_bytes", &Checkpoint::dump_bytes);
  fields.optional("source", &Checkpoint::source);
  fields.optional("disk_bytes", &Checkpoint::disk_bytes);
}

void Upload::describe(Fields<Upload>& fields) {
  fields.required("path", &Upload::path);
  fields.required("source", &Upload::source);
  fields.required("snapshot", &Upload::snapshot);
  fields.optional("role", &Upload::role);
  fields.optional("offer", &Upload::offer);
  fields.optional("others", &Upload::others);
  fields.optional("conflicts", &Upload::conflicts);
}

void IdempotencyKey::describe(Fields<IdempotencyKey>& fields) {
  fields.required("key", &IdempotencyKey::key);
  fields.required("arguments", &IdempotencyKey::arguments);
}

void Hold::describe(Fields<Hold>& fields) {
  fields.required("until_unix_ms", &Hold::until_unix_ms);
  fields.optional("reason", &Hold::reason);
}

void SandboxRecord::replace_feature_json(FieldList fields, const json::value& members) {
  json::object& all = feature_json.as_object();
  for (const Field& field : fields) all.erase(field.name);
  for (const auto& entry : members.as_object()) all.insert(entry);
}

std::string record_to_text(const SandboxRecord& record) {
  json::value stored = encode(record);
  for (const auto& entry : record.feature_json.as_object()) stored.as_object().insert(entry);
  return to_text(stored);
}

Result<SandboxRecord> record_from_text(std::string_view text) {
  auto stored = parse_json(text);
  if (!stored) return stored.error();
  auto record = decode<SandboxRecord>(*stored);
  if (!record) return record;
  for (const Field& field : fields_of<SandboxRecord>()) stored->as_object().erase(field.name);
  record->feature_json = std::move(*stored);
  return record;
}

void take_settings(const SandboxRecord& model, SandboxRecord& record) {
  record.host = model.host;
  record.profile = model.profile;
  record.size = model.size;
  record.limits = model.limits;
  record.image_name = model.image_name;
  record.image = model.image;
  record.idle_timeout_ms = model.idle_timeout_ms;
  record.services = model.services;
  record.mounts = model.mounts;
  record.allow = model.allow;
  record.deny = model.deny;
  record.project = model.project;
  record.own = model.own;
  record.env = model.env;
  record.secrets = model.secrets;
  record.max_cost = model.max_cost;
}

bool is_held(const SandboxRecord& record) { return record.hold.until_unix_ms > unix_ms(); }

std::vector<std::pair<std::string, Need>> instances_of(const SandboxRecord& record) {
  std::vector<std::pair<std::string, Need>> instances{{record.instance, Need::everything}};
  if (!record.origin.empty()) {
    instances.emplace_back(record.origin,
                           record.status == Status::starting ? Need::everything : Need::files);
  }
  for (const auto& upload : record.uploads) instances.emplace_back(upload.snapshot, Need::files);
  for (const auto& checkpoint : record.checkpoints) {
    instances.emplace_back(checkpoint.snapshot, Need::everything);
    for (const auto& upload : checkpoint.uploads)
      instances.emplace_back(upload.snapshot, Need::files);
  }
  // Last, since the others stand on it.
  if (is_id(record.image.root, "m")) instances.emplace_back(record.image.root, Need::everything);
  return instances;
}

}  // namespace paddock
