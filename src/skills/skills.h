#pragma once

#include "skills/records.h"

namespace paddock {

struct SkillFilter {
  std::string skill_key;
  std::string status;
  std::string stage;
  bool active_only = false;
  std::int64_t limit = 50;
  std::int64_t offset = 0;
};

template <class Record>
struct SkillPage {
  std::vector<Record> items;  // Newest first, without deleted ones.
  std::int64_t total = 0;
};

// All that it takes to run a release, or to write it down.
struct Skill {
  Release release;
  Candidate candidate;
  std::vector<SkillStep> steps;
  std::optional<Payload> payload;
};

// The way from executions to a release. A skill belongs to a workspace.
class Skills {
 public:
  Skills(Store& store, History& history) : store_(store), history_(history) {}

  Task<Result<Payload>> add_payload(Caller caller, Payload payload);
  Task<Result<Payload>> payload(Caller caller, std::string reference);

  Task<Result<Candidate>> propose(Caller caller, Proposal proposal);
  Task<Result<Evidence>> evidence(Caller caller, std::string candidate_id);
  Task<Result<Evaluation>> evaluate(Caller caller, Evaluation evaluation);
  Task<Result<Release>> promote(Caller caller, Promotion promotion);
  Task<Result<Release>> roll_back(Caller caller, std::string release_id);
  Task<Result<Release>> delete_release(Caller caller, std::string id, std::string reason);
  Task<Result<Candidate>> delete_candidate(Caller caller, std::string id, std::string reason);

  Task<Result<SkillPage<Candidate>>> candidates(Caller caller, SkillFilter filter);
  Task<Result<SkillPage<Release>>> releases(Caller caller, SkillFilter filter);
  // By a release's id, or by a key for its active release.
  Task<Result<Skill>> skill(Caller caller, std::string reference);

 private:
  Task<Result<Release>> activate(Caller caller, Release release, Candidate changed);

  Store& store_;
  History& history_;
  Semaphore changing_;
};

}  // namespace paddock
