#pragma once

#include "base/codecs.h"

namespace paddock {

// What it takes to do an execution again.
struct SkillStep {
  std::string type;  // shell, python, code, browser or browser_batch.
  std::string code;
  std::vector<std::string> commands;  // Of the browser.
  std::string cwd;
  bool background = false;
  bool host = false;
  std::vector<std::string> secrets;
  std::vector<std::string> managed;
  std::optional<std::int64_t> timeout_seconds;
  bool reset = false;
  std::string language;
  std::string user;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.required("exec_type", &SkillStep::type,
                    "shell, python, code, browser or browser_batch.");
    fields.optional("language", &SkillStep::language, "Of code, which is any but Python.");
    fields.optional("user", &SkillStep::user, "Whom a command was told to run as.");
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

  static void describe(Fields<Execution>& fields) {
    fields.required("execution_id", &Execution::id, "Its exe_ id.");
    SkillStep::describe(fields);
    fields.required("sandbox_id", &Execution::sandbox_id, "Where it ran.");
    fields.required("sandbox", &Execution::sandbox, "That sandbox's name.");
    fields.required("profile", &Execution::profile, "Its profile.");
    fields.required("image", &Execution::image, "Its image.");
    fields.required("person", &Execution::person, "Who ran it.");
    fields.required("success", &Execution::success, "It ended with code 0, or raised nothing.");
    fields.required("duration_ms", &Execution::duration_ms, "How long it ran.");
    fields.required("output", &Execution::output,
                    "The head and tail of its output and result, up to 32 KiB.");
    fields.required("error", &Execution::error, "Likewise, of its standard error and traceback.");
    fields.optional("payload_ref", &Execution::payload_ref, "Its trace, if one was stored.");
    fields.optional("description", &Execution::description, "As it was annotated.");
    fields.optional("tags", &Execution::tags, "Sorted, with commas.");
    fields.optional("notes", &Execution::notes, "As it was annotated.");
    fields.required("created_at", &Execution::created_at, "When it ended, in RFC 3339.");
  }
};

struct Payload {
  std::string id;
  std::string kind = "generic";
  Document content;

  static void describe(Fields<Payload>& fields) {
    fields.required("payload_ref", &Payload::id, "Its address.");
    fields.required("kind", &Payload::kind, "As it was given.");
    fields.optional("payload", &Payload::content, "Its content, when it is read.");
  }
};

}  // namespace paddock
