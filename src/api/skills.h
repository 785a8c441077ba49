#pragma once

#include "api/common_arguments.h"
#include "api/execution.h"
#include "api/operation.h"
#include "api/skill_types.h"
#include "base/units.h"

namespace paddock::api {

struct CreatePayload : Payload {
  static constexpr OperationInfo info{
      .name = "skill_payload_create",
      .summary = "Store JSON for a skill to refer to. It never changes.",
      .route = "POST /v1/skill-payloads",
      .effect = Effect::adds};
  using Reply = Payload;

  static void describe(Fields<CreatePayload>& fields) {
    fields.required("payload", &Payload::content, "An object or an array.").max_bytes(4 * mib);
    fields.optional("kind", &Payload::kind, "What it is. Default generic.").max_bytes(200);
  }
};

struct GetPayload {
  static constexpr OperationInfo info{.name = "skill_payload_get",
                                      .summary = "Read a payload.",
                                      .route = "GET /v1/skill-payloads/{payload_ref}",
                                      .scope = Scope::read_only};
  using Reply = Payload;
  std::string reference;

  static void describe(Fields<GetPayload>& fields) {
    fields.required("payload_ref", &GetPayload::reference, "Its address.").max_bytes(200);
  }
};

struct CreateCandidate : Proposal {
  static constexpr OperationInfo info{.name = "skill_candidate_create",
                                      .summary = "Propose past executions as a version of a skill.",
                                      .route = "POST /v1/skill-candidates",
                                      .effect = Effect::adds};
  using Reply = Candidate;
};

struct EvaluateCandidate : Evaluation {
  static constexpr OperationInfo info{
      .name = "skill_candidate_evaluate",
      .summary =
          "Record a verdict on a candidate. With replay, its executions are really run again in a "
          "new sandbox, and it passes only if all succeed.",
      .route = "POST /v1/skill-candidates/{candidate_id}/evaluations",
      .effect = Effect::runs};
  using Reply = Evaluation;
  std::optional<bool> verdict;

  static void describe(Fields<EvaluateCandidate>& fields) {
    fields.required("candidate_id", &Evaluation::candidate_id, "The candidate.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.optional("passed", &EvaluateCandidate::verdict,
                    "Your verdict. Required without replay.");
    fields.optional("score", &Evaluation::score, "Any number. A replay gives its own.");
    fields.optional("benchmark_id", &Evaluation::benchmark_id, "What it was measured by.")
        .max_bytes(200);
    fields.optional("report", &Evaluation::report, "What you found.").max_bytes(64'000);
    fields.optional("replay", &Evaluation::replayed, "Run it, and judge by what happens.");
  }
};

struct PromoteCandidate : Promotion {
  static constexpr OperationInfo info{.name = "skill_candidate_promote",
                                      .summary =
                                          "Release a candidate whose latest verdict is a pass. It "
                                          "becomes its skill's one active release.",
                                      .route = "POST /v1/skill-candidates/{candidate_id}/promote",
                                      .effect = Effect::changes};
  using Reply = Release;
};

template <class Record>
struct Listing : SkillFilter {
  struct Reply : SkillPage<Record> {
    static void describe(Fields<Reply>& fields) {
      fields.required("items", &Reply::items, "The newest first, without deleted ones.");
      fields.required("total", &Reply::total, "How many match, on all pages.");
    }
  };

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.optional("skill_key", &SkillFilter::skill_key, "Only of this skill.").max_bytes(200);
    fields.optional("limit", &SkillFilter::limit, "The most to return. Default 50.").range(1, 500);
    fields.optional("offset", &SkillFilter::offset, "How many to pass over.").range(0, INT64_MAX);
  }
};

struct ListCandidates : Listing<Candidate> {
  static constexpr OperationInfo info{.name = "skill_candidate_list",
                                      .summary = "List skill candidates.",
                                      .route = "GET /v1/skill-candidates",
                                      .scope = Scope::read_only};

  static void describe(Fields<ListCandidates>& fields) {
    Listing::describe(fields);
    fields.optional("status", &SkillFilter::status, "Only in this state.")
        .one_of({"draft", "evaluating", "rejected", "promoted", "promoted_canary",
                 "promoted_stable", "rolled_back"});
  }
};

struct ListReleases : Listing<Release> {
  static constexpr OperationInfo info{.name = "skill_release_list",
                                      .summary = "List skill releases.",
                                      .route = "GET /v1/skill-releases",
                                      .scope = Scope::read_only};

  static void describe(Fields<ListReleases>& fields) {
    Listing::describe(fields);
    fields.optional("active_only", &SkillFilter::active_only, "Only active ones.");
    fields.optional("stage", &SkillFilter::stage, "Only at this stage.")
        .one_of({"canary", "stable"});
  }
};

struct RollBack {
  static constexpr OperationInfo info{
      .name = "skill_release_rollback",
      .summary = "Undo a release: the version before it is released again, under a new number.",
      .route = "POST /v1/skill-releases/{release_id}/rollback",
      .effect = Effect::changes};
  using Reply = Release;
  std::string id;

  static void describe(Fields<RollBack>& fields) {
    fields.required("release_id", &RollBack::id, "The release to undo.")
        .audited(AuditRole::subject)
        .max_bytes(200);
  }
};

struct Removal {
  std::string id;
  std::string reason;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields, std::string_view name) {
    fields.required(name, &Removal::id, "Its id.").max_bytes(200).audited(AuditRole::subject);
    fields.optional("reason", &Removal::reason, "Why, for the record.").max_bytes(4000);
  }
};

struct DeleteRelease : Removal {
  static constexpr OperationInfo info{
      .name = "skill_release_delete",
      .summary = "Hide a release. If it was the active one, its skill then has none.",
      .route = "DELETE /v1/skill-releases/{release_id}",
      .effect = Effect::replaces};
  using Reply = Release;

  static void describe(Fields<DeleteRelease>& fields) { Removal::describe(fields, "release_id"); }
};

struct DeleteCandidate : Removal {
  static constexpr OperationInfo info{
      .name = "skill_candidate_delete",
      .summary = "Hide a candidate, unless it is behind an active release.",
      .route = "DELETE /v1/skill-candidates/{candidate_id}",
      .effect = Effect::replaces};
  using Reply = Candidate;

  static void describe(Fields<DeleteCandidate>& fields) {
    Removal::describe(fields, "candidate_id");
  }
};

inline constexpr auto skill_help = "A release's id, or a skill's key for its active release.";

struct StepView : Execution {
  static void describe(Fields<StepView>& fields) {
    fields.required("exec_type", &StepView::type);
    fields.required("success", &StepView::success);
    fields.required("output", &StepView::output);
    fields.required("error", &StepView::error);
    fields.optional("execution_id", &StepView::id);
  }
};

struct RunSkill : InSandbox {
  static constexpr OperationInfo info{
      .name = "skill_run",
      .summary = "Run a release's steps in a sandbox, until one fails.",
      .route = "POST /v1/skills/{skill}/run",
      .effect = Effect::runs,
      .any_code = false};
  std::string skill;

  struct Reply {
    std::string release_id;
    bool success = false;
    std::vector<StepView> steps;

    static void describe(Fields<Reply>& fields) {
      fields.required("release_id", &Reply::release_id, "The release that ran.");
      fields.required("success", &Reply::success, "Every step succeeded.");
      fields.required(
          "steps", &Reply::steps,
          "Those that ran, each with exec_type, success, output, error and execution_id.");
    }
  };

  static void describe(Fields<RunSkill>& fields) {
    fields.required("skill", &RunSkill::skill, skill_help).max_bytes(200);
    InSandbox::describe(fields);
  }
};

struct ExportSkill {
  static constexpr OperationInfo info{
      .name = "skill_export",
      .summary = "Write a release down as a folder in the Agent Skills format.",
      .route = "GET /v1/skills/{skill}/files",
      .scope = Scope::read_only};
  std::string skill;

  struct Reply {
    std::string name;
    StringMap files;

    static void describe(Fields<Reply>& fields) {
      fields.required("name", &Reply::name, "For the folder.");
      fields.required("files", &Reply::files,
                      "The text of SKILL.md, and of payload.json if it has one.");
    }
  };

  static void describe(Fields<ExportSkill>& fields) {
    fields.required("skill", &ExportSkill::skill, skill_help).max_bytes(200);
  }
};

using SkillOperations = OperationList<CreatePayload, GetPayload, CreateCandidate, EvaluateCandidate,
                                      PromoteCandidate, ListCandidates, ListReleases, RollBack,
                                      DeleteRelease, DeleteCandidate, RunSkill, ExportSkill>;

}  // namespace paddock::api
