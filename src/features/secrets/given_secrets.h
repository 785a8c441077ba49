#pragma once

#include "base/fields.h"

namespace paddock {

// A secret whose value has been in a sandbox, and so may still lie there.
struct GivenSecret {
  std::string name;
  std::string person;  // Empty for one of the whole workspace.
  std::string sealed;

  static void describe(Fields<GivenSecret>& fields) {
    fields.required("name", &GivenSecret::name);
    fields.optional("person", &GivenSecret::person);
    fields.required("sealed", &GivenSecret::sealed);
  }
};

// In a sandbox's record. Forks inherit them.
struct GivenSecrets {
  std::vector<GivenSecret> all;  // Oldest first.

  static void describe(Fields<GivenSecrets>& fields) {
    fields.optional("given_secrets", &GivenSecrets::all);
  }
};

}  // namespace paddock
