#include "dispatch/auditing.h"

namespace paddock {
namespace {

std::string values_of(FieldList fields, const json::value& object,
                      std::initializer_list<AuditRole> roles) {
  std::string all;
  for (const AuditRole role : roles) {
    for (const Field& field : fields) {
      const json::value& value = member(object, field.name);
      if (field.audit_role != role || value.is_null()) continue;
      if (!all.empty()) all += ' ';
      all += value.is_string() ? std::string(string_of(value)) : to_text(value);
    }
  }
  return one_line(all, 300);
}

std::string subject_in(FieldList fields, const json::value& object) {
  return values_of(fields, object, {AuditRole::place, AuditRole::subject});
}

}  // namespace

AuditEntry audit_entry(const Operation& operation, const json::value& arguments) {
  return {std::string(operation.info.name), subject_in(operation.parameters, arguments),
          values_of(operation.parameters, arguments, {AuditRole::detail})};
}

void add_outcome(AuditEntry& entry, const Operation& operation,
                 const Result<json::value>& outcome) {
  if (!outcome) {
    entry.result =
        std::string(code_name(outcome.error().code)) + ": " + one_line(outcome.error().cause, 300);
    return;
  }
  if (entry.subject.empty()) entry.subject = subject_in(operation.results, *outcome);
  entry.result =
      values_of(operation.results, *outcome, {AuditRole::failure}).empty() ? "ok" : "failed";
  const std::string code = values_of(operation.results, *outcome, {AuditRole::exit_code});
  if (!code.empty() && code != "0") entry.result = "exit " + code;
}

}  // namespace paddock
