#include "features/skills/skill_handlers.h"

#include "api/skill_name.h"
#include "api/skills.h"
#include "features/skills/skill_folder.h"
#include "features/skills/skill_running.h"

namespace paddock {
namespace {

template <class Reply, class Page>
Task<Result<Reply>> as_reply(Task<Result<Page>> listing) {
  auto page = co_await std::move(listing);
  if (!page) co_return page.error();
  co_return Reply{std::move(*page)};
}

class SkillHandlers {
 public:
  SkillHandlers(Skills& skills, Payloads& payloads, const Dispatcher& dispatcher)
      : skills_(skills), payloads_(payloads), dispatcher_(dispatcher) {}

  Task<Result<Payload>> run(Call& call, api::CreatePayload args) const {
    auto payload = co_await payloads_.add(call.caller, args);
    if (payload) payload->content = {};
    co_return payload;
  }

  Task<Result<Payload>> run(Call& call, const api::GetPayload& args) const {
    return payloads_.find(call.caller, args.reference);
  }

  Task<Result<Candidate>> run(Call& call, const api::CreateCandidate& args) const {
    return skills_.propose(call.caller, args);
  }

  Task<Result<Evaluation>> run(Call& call, api::EvaluateCandidate args) const {
    if (!args.verdict && !args.replayed)
      co_return Error{Code::invalid_argument, R"(missing parameter "passed")",
                      "Give your verdict, or set replay."};
    args.passed = args.verdict.value_or(true);
    Result<Evaluation> evaluation = static_cast<const Evaluation&>(args);
    if (args.replayed) {
      auto evidence = co_await skills_.evidence(call.caller, args.candidate_id);
      if (!evidence) co_return evidence.error();
      evaluation = co_await replay(dispatcher_, call, std::move(*evidence), args);
    }
    if (!evaluation) co_return evaluation;
    co_return co_await skills_.evaluate(call.caller, *evaluation);
  }

  Task<Result<Release>> run(Call& call, const api::PromoteCandidate& args) const {
    return skills_.promote(call.caller, args);
  }

  Task<Result<api::ListCandidates::Reply>> run(Call& call, const api::ListCandidates& args) const {
    return as_reply<api::ListCandidates::Reply>(skills_.candidates(call.caller, args));
  }

  Task<Result<api::ListReleases::Reply>> run(Call& call, const api::ListReleases& args) const {
    return as_reply<api::ListReleases::Reply>(skills_.releases(call.caller, args));
  }

  Task<Result<Release>> run(Call& call, const api::RollBack& args) const {
    return skills_.roll_back(call.caller, args.id);
  }

  Task<Result<Release>> run(Call& call, const api::DeleteRelease& args) const {
    return skills_.delete_release(call.caller, args.id, args.reason);
  }

  Task<Result<Candidate>> run(Call& call, const api::DeleteCandidate& args) const {
    return skills_.delete_candidate(call.caller, args.id, args.reason);
  }

  Task<Result<api::RunSkill::Reply>> run(Call& call, api::RunSkill args) const {
    const auto skill = co_await skills_.skill(call.caller, args.skill);
    if (!skill) co_return skill.error();
    const Release& release = skill->release;
    const auto done = co_await run_steps(
        dispatcher_, call, args.sandbox, skill->steps,
        "skill:" + release.skill_key + ",release:" + release.id + ",stage:" + release.stage);
    if (!done) co_return done.error();
    api::RunSkill::Reply reply{release.id, done->back().success};
    for (const auto& execution : *done) reply.steps.push_back({execution});
    co_return reply;
  }

  Task<Result<api::ExportSkill::Reply>> run(Call& call, api::ExportSkill args) const {
    const auto skill = co_await skills_.skill(call.caller, args.skill);
    if (!skill) co_return skill.error();
    co_return api::ExportSkill::Reply{skill_folder_name(skill->release.skill_key),
                                      skill_files(*skill)};
  }

 private:
  Skills& skills_;
  Payloads& payloads_;
  const Dispatcher& dispatcher_;
};

}  // namespace

void register_skill_handlers(Dispatcher& dispatcher, Skills& skills, Payloads& payloads) {
  dispatcher.add(api::SkillOperations{}, SkillHandlers(skills, payloads, dispatcher));
}

}  // namespace paddock
