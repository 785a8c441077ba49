#pragma once

#include "api/caller.h"
#include "api/history.h"
#include "base/fields.h"
#include "base/loop.h"
#include "store/batch.h"
#include "store/store.h"

namespace paddock {

// As much of an output as the history keeps.
std::string both_ends(std::string_view text);

// Trimmed, without repeats, sorted, and with commas between them.
std::string normal_tags(std::string_view tags);

// Every execution, whatever became of its sandbox. Records are written in batches, off the path of
// their commands, so a crash loses those of its last moment.
class History {
 public:
  // With a `retention` of zero nothing is recorded.
  History(Store& store, Batch& batch, Milliseconds retention)
      : store_(store), batch_(batch), retention_(retention) {}

  // Gives its id. `audience` is as for `Caller::reaches`.
  Task<std::string> record(std::string workspace, std::string audience, Execution execution);
  // For ever: removes what is past the retention.
  Task<> sweep();

  // Newest first, with the beginning of each text.
  Task<Result<HistoryPage>> list(Caller caller, HistoryFilter filter);
  Task<Result<Execution>> find(Caller caller, std::string id);
  Task<Result<Execution>> annotate(Caller caller, std::string id, Annotation annotation);

 private:
  Store& store_;
  Batch& batch_;
  Milliseconds retention_;
  Semaphore annotating_;
};

}  // namespace paddock
