#include "skills/records.h"

namespace paddock {

void Payload::describe(Fields<Payload>& fields) {
  fields.required("payload_ref", &Payload::id, "Its address.");
  fields.required("kind", &Payload::kind, "As it was given.");
  fields.optional("payload", &Payload::content, "Its content, when it is read.");
}

void Candidate::describe(Fields<Candidate>& fields) {
  fields.required("candidate_id", &Candidate::id, "Its cand_ id.");
  Proposal::describe(fields);
  fields.required("status", &Candidate::status,
                  "draft, evaluating, rejected, promoted or rolled_back.");
  fields.optional("latest_pass", &Candidate::latest_pass, "The latest verdict.");
  fields.optional("latest_score", &Candidate::latest_score, "Its score.");
  fields.optional("promotion_release_id", &Candidate::promotion_release_id,
                  "The release that it last became.");
  fields.required("created_at", &Candidate::created_at, "In RFC 3339.");
  Deletion::describe(fields);
}

void Evidence::describe(Fields<Evidence>& fields) {
  fields.required("id", &Evidence::id);
  fields.required("executions", &Evidence::executions);
}

void Evaluation::describe(Fields<Evaluation>& fields) {
  fields.required("evaluation_id", &Evaluation::id, "Its eval_ id.");
  fields.required("candidate_id", &Evaluation::candidate_id, "The candidate.");
  fields.required("passed", &Evaluation::passed, "The verdict.");
  fields.optional("score", &Evaluation::score,
                  "After a replay: the share of steps that succeeded.");
  fields.optional("benchmark_id", &Evaluation::benchmark_id, "As it was given.");
  fields.optional("report", &Evaluation::report,
                  "As it was given, and after a replay what each step did.");
  fields.optional("replayed", &Evaluation::replayed, "The steps were really run.");
}

void Release::describe(Fields<Release>& fields) {
  fields.required("release_id", &Release::id, "Its rel_ id.");
  fields.required("skill_key", &Release::skill_key, "The skill.");
  fields.required("version", &Release::version, "It counts from 1 for each skill.");
  fields.required("active", &Release::active, "A skill has one active release at most.");
  Promotion::describe(fields);
  fields.optional("rollback_of", &Release::rollback_of, "The release that it undid.");
  fields.required("created_at", &Release::created_at, "In RFC 3339.");
  Deletion::describe(fields);
}

}  // namespace paddock
