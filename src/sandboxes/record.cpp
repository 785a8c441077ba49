#include "sandboxes/record.h"

#include <algorithm>
#include <array>

namespace paddock {
namespace {

constexpr std::array<std::string_view, 5> status_names{"starting", "running", "sleeping", "failed",
                                                       "deleted"};

// Besides these, any sandbox may fail or be deleted.
constexpr std::array<std::pair<Status, Status>, 3> transitions{{
    {Status::starting, Status::running},
    {Status::running, Status::sleeping},
    {Status::sleeping, Status::running},
}};

}  // namespace

std::string_view status_name(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

bool may_become(Status from, Status to) {
  if (to == Status::deleted || from == to) return true;
  if (to == Status::failed) return from != Status::deleted;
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
}

}  // namespace paddock
