#include "features/history/recording.h"

#include "api/mask_notes.h"
#include "dispatch/masking.h"

namespace paddock {

Task<std::string> record_execution(History& history, const Call& call, const SandboxRecord& sandbox,
                                   api::Described described, Execution execution) {
  execution.sandbox_id = sandbox.id;
  execution.sandbox = sandbox.name;
  execution.profile = sandbox.profile;
  execution.image = sandbox.image_name;
  execution.person = call.caller.person;
  execution.description = std::move(described.description);
  execution.tags = std::move(described.tags);
  // Its code stays as it was run.
  call.mask.apply(execution.output);
  call.mask.apply(execution.error);
  if (call.mask.used()) execution.error = stacked({execution.error, masked_note});
  return history.record(sandbox.workspace, sandbox.audience(), std::move(execution));
}

std::string stacked(const Names& parts) {
  std::string text;
  for (const auto part : parts)
    text.append(part.empty() || text.empty() || text.ends_with('\n') ? "" : "\n").append(part);
  return text;
}

}  // namespace paddock
