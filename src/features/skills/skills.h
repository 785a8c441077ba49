#pragma once

#include "api/skill_types.h"
#include "features/history/history.h"
#include "features/history/payloads.h"

namespace paddock {

// A copy of a candidate's executions, so that the history may forget them.
struct Evidence {
  static constexpr auto kind_name = "evidence";
  std::string id;  // The candidate's.
  std::vector<Execution> executions;

  static void describe(Fields<Evidence>& fields) {
    fields.required("id", &Evidence::id);
    fields.required("executions", &Evidence::executions);
  }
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
  Skills(Store& store, History& history, Payloads& payloads)
      : store_(store), history_(history), payloads_(payloads) {}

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
  Payloads& payloads_;
  Semaphore changing_;
};

}  // namespace paddock
