#pragma once

// What is kept of skills. Callers see these as they are.

#include "base/codecs.h"

namespace paddock {

struct Deletion {
  std::string deleted_at;
  std::string deleted_by;
  std::string delete_reason;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.optional("deleted_at", &Deletion::deleted_at, "When it was deleted.");
    fields.optional("deleted_by", &Deletion::deleted_by, "By whom.");
    fields.optional("delete_reason", &Deletion::delete_reason, "Why.");
  }
};

// What its author says of a candidate.
struct Proposal {
  std::string skill_key;
  std::vector<std::string> source_execution_ids;
  std::string scenario_key;
  std::string payload_ref;
  std::string summary;
  std::string usage_notes;
  Document preconditions;
  Document postconditions;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields
        .required("skill_key", &Proposal::skill_key,
                  "The skill's name, the same for all its versions.")
        .max_bytes(200);
    fields.required("source_execution_ids", &Proposal::source_execution_ids,
                    "The executions that make it up, in order: 1 to 200.");
    fields.optional("scenario_key", &Proposal::scenario_key, "The kind of task that it is for.")
        .max_bytes(200);
    fields.optional("payload_ref", &Proposal::payload_ref, "A payload that goes with it.")
        .max_bytes(200);
    fields.optional("summary", &Proposal::summary, "What it does, and when to use it.")
        .max_bytes(4000);
    fields.optional("usage_notes", &Proposal::usage_notes, "How to use it.").max_bytes(32'000);
    fields.optional("preconditions", &Proposal::preconditions, "What must hold before it.")
        .max_bytes(16'000);
    fields.optional("postconditions", &Proposal::postconditions, "What holds after it.")
        .max_bytes(16'000);
  }
};

struct Candidate : Proposal, Deletion {
  static constexpr auto kind_name = "candidate";
  std::string id;
  std::string status = "draft";
  std::optional<bool> latest_pass;
  std::optional<double> latest_score;
  std::string promotion_release_id;
  std::string created_at;

  static void describe(Fields<Candidate>& fields) {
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
};

struct Evaluation {
  static constexpr auto kind_name = "evaluation";
  std::string id;
  std::string candidate_id;
  bool passed = false;
  std::optional<double> score;
  std::string benchmark_id;
  std::string report;
  bool replayed = false;

  static void describe(Fields<Evaluation>& fields) {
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
};

// What its promoter says of a release.
struct Promotion {
  std::string candidate_id;
  std::string stage = "canary";
  std::string upgrade_of_release_id;
  std::string upgrade_reason;
  std::string change_summary;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.required("candidate_id", &Promotion::candidate_id, "The candidate.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.optional("stage", &Promotion::stage, "Default canary.").one_of({"canary", "stable"});
    fields
        .optional("upgrade_of_release_id", &Promotion::upgrade_of_release_id,
                  "The release that it improves on.")
        .max_bytes(200);
    fields.optional("upgrade_reason", &Promotion::upgrade_reason, "Why.").max_bytes(4000);
    fields.optional("change_summary", &Promotion::change_summary, "What has changed.")
        .max_bytes(4000);
  }
};

struct Release : Promotion, Deletion {
  static constexpr auto kind_name = "release";
  std::string id;
  std::string skill_key;
  std::int64_t version = 0;
  bool active = true;
  std::string rollback_of;
  std::string created_at;

  static void describe(Fields<Release>& fields) {
    fields.required("release_id", &Release::id, "Its rel_ id.");
    fields.required("skill_key", &Release::skill_key, "The skill.");
    fields.required("version", &Release::version, "It counts from 1 for each skill.");
    fields.required("active", &Release::active, "A skill has one active release at most.");
    Promotion::describe(fields);
    fields.optional("rollback_of", &Release::rollback_of, "The release that it undid.");
    fields.required("created_at", &Release::created_at, "In RFC 3339.");
    Deletion::describe(fields);
  }
};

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

}  // namespace paddock
