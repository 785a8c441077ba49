#pragma once

// Arguments that operations of several features take.

#include "api/arguments.h"

namespace paddock::api {

// The argument that most operations begin with.
struct InSandbox {
  std::string sandbox;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("sandbox", &InSandbox::sandbox, "The sandbox's name or sbx_ id.")
        .names_sandbox()
        .max_bytes(200);
  }
};

// The arguments that operations on a file begin with.
struct OnFile : InSandbox {
  std::string path;
  bool host = false;
  std::string owner;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("path", &OnFile::path, "Absolute, or relative to where commands run.")
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    describe_host(fields);
  }

  template <class Arguments>
  static void describe_with_owner(Fields<Arguments>& fields) {
    describe(fields);
    fields
        .optional("owner", &OnFile::owner,
                  "Act as root for this user: relative paths start at their home, and what is made "
                  "is theirs.")
        .max_bytes(200);
  }

  template <class Arguments>
  static void describe_host(Fields<Arguments>& fields) {
    fields.optional("host", &OnFile::host,
                    "Act as root in /workspace, and not as the profile's user in its workdir.");
  }
};

// What a caller may say of an execution, for the history.
struct Described {
  std::string description;
  std::string tags;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.optional("description", &Described::description, "For the history: what it is for.")
        .max_bytes(4000);
    fields.optional("tags", &Described::tags, "For the history: tags, with commas.")
        .max_bytes(1000);
  }
};

}  // namespace paddock::api
