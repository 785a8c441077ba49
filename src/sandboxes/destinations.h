#pragma once

#include "base/fields.h"

namespace paddock {

// A place that a sandbox has dialled.
struct Dialled {
  std::string address;
  std::string outcome;
  std::string reason;
  std::int64_t count = 0;
  std::string last_at;

  static void describe(Fields<Dialled>& fields);
};

// Puts it first in the list, which keeps the last 200.
void note_dial(std::vector<Dialled>& destinations, std::string_view address,
               const Result<>& outcome);

}  // namespace paddock
