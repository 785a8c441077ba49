#include "api/operation.h"

namespace paddock {

std::string_view sandbox_named_in(FieldList fields, const json::value& object) {
  const auto field = std::ranges::find(fields, true, &Field::is_sandbox_name);
  return field == fields.end() ? "" : string_of(member(object, field->name));
}

}  // namespace paddock
