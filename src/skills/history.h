#pragma once

#include "accounts/caller.h"
#include "base/fields.h"
#include "base/loop.h"
#include "store/batch.h"
#include "store/store.h"

namespace paddock {

// What it takes to do an execution again.
struct SkillStep {
  std::string type;  // shell, python, browser or browser_batch.
  std::string code;
  std::vector<std::string> commands;  // Of the browser.
  std::string cwd;
  bool background = false;
  bool host = false;
  std::vector<std::string> secrets;
  std::vector<std::string> managed;
  std::optional<std::int64_t> timeout_seconds;
  bool reset = false;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.required("exec_type", &SkillStep::type, "shell, python, browser or browser_batch.");
    fields.required("code", &SkillStep::code, "What was run.");
    fields.optional("commands", &SkillStep::commands, "Of the browser, one by one.");
    fields.optional("secrets", &SkillStep::secrets, "Those that a command asked for.");
    fields.optional("argv", &SkillStep::managed, "Of a managed command.");
    fields.optional("timeout_seconds", &SkillStep::timeout_seconds,
                    "Its time limit, if that was over the default.");
    fields.optional("reset", &SkillStep::reset, "It began with a new Python kernel.");
    fields.optional("cwd", &SkillStep::cwd, "Where a command was told to run.");
    fields.optional("background", &SkillStep::background,
                    "It ran on, and only its start is recorded.");
    fields.optional("host", &SkillStep::host,
                    "It ran without the profile's workdir, user and wrapper.");
  }
};

struct Execution : SkillStep {
  std::string id;
  std::string sandbox_id;
  std::string sandbox;
  std::string profile;
  std::string image;
  std::string person;
  bool success = false;
  std::int64_t duration_ms = 0;
  std::string output;
  std::string error;
  std::string payload_ref;
  std::string description;
  std::string tags;
  std::string notes;
  std::string created_at;

  static void describe(Fields<Execution>& fields);
};

// As much of an output as the history keeps.
std::string both_ends(std::string_view text);

// Trimmed, without repeats, sorted, and with commas between them.
std::string normal_tags(std::string_view tags);

struct HistoryFilter {
  std::string sandbox;  // An id or a name.
  std::string type;
  std::string tags;  // Any of them, as a part of the execution's, in any letter case.
  bool success_only = false;
  bool has_notes = false;
  bool has_description = false;
  std::int64_t limit = 50;
  std::string cursor;
  std::string query;
};

struct HistoryPage {
  std::vector<Execution> executions;
  std::int64_t total = 0;
  std::string next_cursor;
};

struct Annotation {
  std::optional<std::string> description;
  std::optional<std::string> tags;
  std::optional<std::string> notes;
};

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
