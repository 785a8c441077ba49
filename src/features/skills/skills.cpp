#include "features/skills/skills.h"

#include <algorithm>

#include "base/ids.h"
#include "features/skills/table.h"

namespace paddock {
namespace {

using namespace skill_table;

constexpr std::size_t max_sources = 200;

void mark_deleted(Deletion& record, const Caller& caller, std::string reason) {
  record = {format_time(unix_ms()), caller.person, std::move(reason)};
}

// Deleted ones too, the lowest version first.
Task<Result<std::vector<Release>>> versions_of(Store& store, Caller caller, std::string key) {
  return select<Release>(store, std::move(caller),
                         {" AND skill_key = ? ORDER BY number", {std::move(key)}});
}

template <class Record>
Task<Result<Record>> saved(Store& store, Caller caller, Record record,
                           std::vector<Store::Statement> besides = {}) {
  besides.push_back(saving(caller, record));
  CO_RETURN_IF_ERROR(co_await store.change(std::move(besides)));
  co_return record;
}

}  // namespace

Task<Result<Candidate>> Skills::propose(Caller caller, Proposal proposal) {
  proposal.skill_key = std::string(trim(proposal.skill_key));
  if (proposal.skill_key.empty() || proposal.source_execution_ids.empty() ||
      proposal.source_execution_ids.size() > max_sources) {
    co_return Error{Code::invalid_argument,
                    "a candidate needs a skill_key, and 1 to 200 source_execution_ids",
                    "Take the ids from the history."};
  }
  Evidence evidence{new_id("cand")};
  for (const auto& id : proposal.source_execution_ids) {
    auto execution = co_await history_.find(caller, id);
    if (!execution && execution.error().code == Code::not_found)
      execution.error().code = Code::invalid_argument;
    if (!execution) co_return execution.error();
    evidence.executions.push_back(std::move(*execution));
  }
  Candidate candidate{std::move(proposal), {}, evidence.id};
  candidate.created_at = format_time(unix_ms());
  co_return co_await saved(store_, caller, std::move(candidate), {saving(caller, evidence)});
}

Task<Result<Evidence>> Skills::evidence(Caller caller, std::string candidate_id) {
  CO_RETURN_IF_ERROR(co_await find<Candidate>(store_, caller, candidate_id));
  co_return co_await find<Evidence>(store_, caller, candidate_id, Deleted::included);
}

Task<Result<Evaluation>> Skills::evaluate(Caller caller, Evaluation evaluation) {
  const auto permit = co_await changing_.acquire();
  auto candidate = co_await find<Candidate>(store_, caller, evaluation.candidate_id);
  if (!candidate) co_return candidate.error();
  candidate->status = evaluation.passed ? "evaluating" : "rejected";
  candidate->latest_pass = evaluation.passed;
  candidate->latest_score = evaluation.score;
  evaluation.id = new_id("eval");
  co_return co_await saved(store_, caller, std::move(evaluation), {saving(caller, *candidate)});
}

// Gives the release the next version, and makes it the only active one of its skill.
Task<Result<Release>> Skills::activate(Caller caller, Release release, Candidate changed) {
  auto earlier = co_await versions_of(store_, caller, release.skill_key);
  if (!earlier) co_return earlier.error();
  release.version = earlier->empty() ? 1 : earlier->back().version + 1;
  release.created_at = format_time(unix_ms());
  std::vector<Store::Statement> besides{saving(caller, changed)};
  for (auto& other : *earlier) {
    if (std::exchange(other.active, false)) besides.push_back(saving(caller, other));
  }
  co_return co_await saved(store_, caller, std::move(release), std::move(besides));
}

Task<Result<Release>> Skills::promote(Caller caller, Promotion promotion) {
  const auto permit = co_await changing_.acquire();
  auto candidate = co_await find<Candidate>(store_, caller, promotion.candidate_id);
  if (!candidate) co_return candidate.error();
  if (candidate->latest_pass != true) {
    co_return Error{Code::conflict,
                    candidate->id + (candidate->latest_pass ? " failed its latest evaluation"
                                                            : " has not been evaluated"),
                    "It needs a passing evaluation first."};
  }
  const Release release{std::move(promotion), {}, new_id("rel"), candidate->skill_key};
  candidate->status = "promoted";
  candidate->promotion_release_id = release.id;
  co_return co_await activate(caller, release, *candidate);
}

Task<Result<Release>> Skills::roll_back(Caller caller, std::string release_id) {
  const auto permit = co_await changing_.acquire();
  const auto undone = co_await find<Release>(store_, caller, release_id);
  if (!undone) co_return undone;
  auto lower = co_await versions_of(store_, caller, undone->skill_key);
  if (!lower) co_return lower.error();
  std::erase_if(*lower, [&](const Release& other) {
    return other.version >= undone->version || !other.deleted_at.empty();
  });
  if (lower->empty())
    co_return Error{Code::conflict,
                    fmt::format("{} has no release before version {}", quote(undone->skill_key),
                                undone->version),
                    "Delete the release instead."};
  auto candidate =
      co_await find<Candidate>(store_, caller, undone->candidate_id, Deleted::included);
  if (!candidate) co_return candidate.error();
  candidate->status = "rolled_back";
  Release release{
      {lower->back().candidate_id, lower->back().stage}, {}, new_id("rel"), undone->skill_key};
  release.rollback_of = undone->id;
  co_return co_await activate(caller, std::move(release), *candidate);
}

Task<Result<Release>> Skills::delete_release(Caller caller, std::string id, std::string reason) {
  const auto permit = co_await changing_.acquire();
  auto release = co_await find<Release>(store_, caller, id);
  if (!release) co_return release;
  auto candidate =
      co_await find<Candidate>(store_, caller, release->candidate_id, Deleted::included);
  if (!candidate) co_return candidate.error();
  if (candidate->promotion_release_id == id) candidate->promotion_release_id.clear();
  release->active = false;
  mark_deleted(*release, caller, std::move(reason));
  co_return co_await saved(store_, caller, *release, {saving(caller, *candidate)});
}

Task<Result<Candidate>> Skills::delete_candidate(Caller caller, std::string id,
                                                 std::string reason) {
  const auto permit = co_await changing_.acquire();
  auto candidate = co_await find<Candidate>(store_, caller, id);
  if (!candidate) co_return candidate;
  const auto active =
      co_await releases(caller, {.skill_key = candidate->skill_key, .active_only = true});
  if (!active) co_return active.error();
  if (std::ranges::count(active->items, id, &Release::candidate_id) > 0) {
    co_return Error{Code::conflict, id + " is behind the active release " + active->items[0].id,
                    "Delete that release first, or promote another."};
  }
  mark_deleted(*candidate, caller, std::move(reason));
  co_return co_await saved(store_, caller, *candidate);
}

Task<Result<SkillPage<Candidate>>> Skills::candidates(Caller caller, SkillFilter filter) {
  return page<Candidate>(store_, std::move(caller), std::move(filter));
}

Task<Result<SkillPage<Release>>> Skills::releases(Caller caller, SkillFilter filter) {
  return page<Release>(store_, std::move(caller), std::move(filter));
}

Task<Result<Skill>> Skills::skill(Caller caller, std::string reference) {
  const auto found = co_await select<Release>(
      store_, caller,
      {std::string(not_deleted) + " AND (id = ? OR (skill_key = ? AND record ->> 'active'))",
       {reference, reference}});
  if (!found) co_return found.error();
  if (found->empty())
    co_return Error{Code::not_found,
                    quote(reference) + " is neither a release, nor a skill with an active one",
                    "List the releases."};
  const auto candidate =
      co_await find<Candidate>(store_, caller, found->front().candidate_id, Deleted::included);
  if (!candidate) co_return candidate.error();
  const auto evidence = co_await find<Evidence>(store_, caller, candidate->id, Deleted::included);
  if (!evidence) co_return evidence.error();
  Skill skill{
      found->front(), *candidate, {evidence->executions.begin(), evidence->executions.end()}};
  if (auto attached = co_await payloads_.find(caller, candidate->payload_ref))
    skill.payload = std::move(*attached);
  co_return skill;
}

}  // namespace paddock
