#include "operations/recording.h"

#include "operations/masking.h"
#include "operations/services.h"

namespace paddock {

Task<std::string> record_execution(const Call& call, const SandboxRecord& sandbox,
                                   Described described, Execution execution) {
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
  return call.services.history.record(sandbox.workspace, sandbox.audience(), std::move(execution));
}

std::string stacked(const Names& parts) {
  std::string text;
  for (const auto part : parts)
    text.append(part.empty() || text.empty() || text.ends_with('\n') ? "" : "\n").append(part);
  return text;
}

}  // namespace paddock
