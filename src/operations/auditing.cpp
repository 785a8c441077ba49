#include "operations/auditing.h"

namespace paddock {
namespace {

std::string values_of(const json::value& arguments, std::string_view keys) {
  std::string all;
  for (const auto key : split(keys, ' ')) {
    const json::value& value = member(arguments, key);
    if (!value.is_null())
      all.append(all.empty() ? "" : " ")
          .append(value.is_string() ? std::string(string_of(value)) : to_text(value));
  }
  return one_line(all, 300);
}

}  // namespace

AuditEntry audit_entry(const Operation& operation, const json::value& arguments) {
  return {std::string(operation.info.name),
          values_of(arguments,
                    "workspace sandbox name person image id artifact job execution_id candidate_id "
                    "release_id"),
          values_of(arguments,
                    "command argv commands path port url connection tool scope hosts modes limits "
                    "person_limits label shared max_cost")};
}

void add_outcome(AuditEntry& entry, const Operation& operation,
                 const Result<json::value>& outcome) {
  if (!outcome) {
    entry.result =
        std::string(code_name(outcome.error().code)) + ": " + one_line(outcome.error().cause, 300);
    return;
  }
  if (entry.subject.empty()) entry.subject = values_of(*outcome, "name id");
  const json::value& code = member(*outcome, "exit_code");
  // A record of code that ran earlier has an error too, which is not this call's.
  const bool failed =
      operation.info.effect == Effect::runs &&
      (member(*outcome, "is_error") == true || member(*outcome, "error").is_string());
  entry.result = failed ? "failed" : "ok";
  if (code.is_int64() && code != 0) entry.result = "exit " + to_text(code);
}

}  // namespace paddock
