#pragma once

#include "operations/operation.h"
#include "sandboxes/record.h"
#include "skills/history.h"

namespace paddock {

// What a caller may say of an execution, for the history.
struct Described {
  std::string description;
  std::string tags;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.optional("description", &Described::description, "For the history: what it is for.")
        .max_bytes(4000);
    fields.optional("tags", &Described::tags, "For the history: tags, with commas.")
        .max_bytes(1000);
  }
};

// Enters an execution in the history, and gives its id.
Task<std::string> record_execution(const Call& call, const SandboxRecord& sandbox,
                                   Described described, Execution execution);

// A replay allows the default time, and needs to know only of a longer one.
inline std::optional<std::int64_t> unusual_limit(std::int64_t seconds) {
  return seconds > 600 ? std::optional(seconds) : std::nullopt;
}

// The parts that are not empty, each on lines of its own.
std::string stacked(const Names& parts);

}  // namespace paddock
