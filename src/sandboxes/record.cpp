#include "sandboxes/record.h"

#include <algorithm>
#include <array>

#include "base/codecs.h"
#include "base/ids.h"

namespace paddock {
namespace {

constexpr std::array<std::string_view, 6> status_names{"starting", "running", "sleeping",
                                                       "stopped",  "failed",  "deleted"};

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

std::string_view status_name(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

bool may_become(Status from, Status to) {
  if (from == Status::deleted) return false;
  if (to == from || to == Status::failed || to == Status::deleted) return true;
  return std::ranges::count(transitions, std::pair(from, to)) > 0;
}

json::object Codec<Status>::type() {
  return {{"type", "string"}, {"enum", json::array(status_names.begin(), status_names.end())}};
}

Result<> Codec<Status>::decode(Status& out, const json::value& value,
                               const Decoding& /*decoding*/) {
  const auto* found = std::ranges::find(status_names, string_of(value));
  if (found == status_names.end()) return Error{Code::invalid_argument, "no such status", {}};
  out = static_cast<Status>(found - status_names.begin());
  return {};
}

json::value Codec<Status>::encode(Status value, std::string& /*attachments*/) {
  return json::string(status_name(value));
}

void SandboxRecord::describe(Fields<SandboxRecord>& fields) {
  fields.required("id", &SandboxRecord::id);
  fields.required("workspace", &SandboxRecord::workspace);
  fields.required("owner", &SandboxRecord::owner);
  fields.required("name", &SandboxRecord::name);
  fields.required("status", &SandboxRecord::status);
  fields.required("machine", &SandboxRecord::machine);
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
  fields.optional("receipt", &SandboxRecord::receipt);
  fields.optional("checkpoints", &SandboxRecord::checkpoints);
  fields.optional("hold", &SandboxRecord::hold);
  fields.optional("expires_unix_ms", &SandboxRecord::expires_unix_ms);
  fields.optional("idle_timeout_ms", &SandboxRecord::idle_timeout_ms);
  fields.optional("services", &SandboxRecord::services);
  fields.optional("lineage", &SandboxRecord::lineage);
  fields.optional("created", &SandboxRecord::created);
  fields.optional("env", &SandboxRecord::env);
  fields.optional("secrets", &SandboxRecord::secrets);
  fields.optional("given_secrets", &SandboxRecord::given_secrets);
  fields.optional("max_cost", &SandboxRecord::max_cost);
  fields.optional("shared", &SandboxRecord::shared);
  fields.optional("internal", &SandboxRecord::internal);
  fields.optional("connections", &SandboxRecord::connections);
  fields.optional("woke_unix_ms", &SandboxRecord::woke_unix_ms);
  fields.optional("shares", &SandboxRecord::shares);
  fields.optional("ssh", &SandboxRecord::ssh);
  fields.optional("link_generation", &SandboxRecord::link_generation);
  fields.optional("setup", &SandboxRecord::setup);
  fields.optional("used_unix_ms", &SandboxRecord::used_unix_ms);
  fields.optional("disk_bytes", &SandboxRecord::disk_bytes);
  fields.optional("dump_bytes", &SandboxRecord::dump_bytes);
  fields.optional("inherited_bytes", &SandboxRecord::inherited_bytes);
  fields.optional("restored_from", &SandboxRecord::restored_from);
}

void Share::describe(Fields<Share>& fields) {
  fields.required("port", &Share::port);
  fields.required("label", &Share::label);
  fields.optional("private", &Share::is_private);
}

void GivenSecret::describe(Fields<GivenSecret>& fields) {
  fields.required("name", &GivenSecret::name);
  fields.optional("person", &GivenSecret::person);
  fields.required("sealed", &GivenSecret::sealed);
}

void SshKeys::describe(Fields<SshKeys>& fields) {
  fields.required("client", &SshKeys::client);
  fields.required("host", &SshKeys::host);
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
}

void Receipt::describe(Fields<Receipt>& fields) {
  fields.required("key", &Receipt::key);
  fields.required("arguments", &Receipt::arguments);
}

void Hold::describe(Fields<Hold>& fields) {
  fields.required("until_unix_ms", &Hold::until_unix_ms);
  fields.optional("reason", &Hold::reason);
}

bool is_held(const SandboxRecord& record) { return record.hold.until_unix_ms > unix_ms(); }

std::vector<std::pair<std::string, Need>> machines_of(const SandboxRecord& record) {
  std::vector<std::pair<std::string, Need>> machines{{record.machine, Need::everything}};
  if (!record.origin.empty()) {
    machines.emplace_back(record.origin,
                          record.status == Status::starting ? Need::everything : Need::files);
  }
  for (const auto& upload : record.uploads) machines.emplace_back(upload.snapshot, Need::files);
  for (const auto& checkpoint : record.checkpoints) {
    machines.emplace_back(checkpoint.snapshot, Need::everything);
    for (const auto& upload : checkpoint.uploads)
      machines.emplace_back(upload.snapshot, Need::files);
  }
  // Last, since the others stand on it.
  if (is_id(record.image.root, "m")) machines.emplace_back(record.image.root, Need::everything);
  return machines;
}

}  // namespace paddock
