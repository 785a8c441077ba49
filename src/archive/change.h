#pragma once

#include "base/fields.h"

namespace paddock {

// One version of a file or a link.
struct FileVersion {
  std::string mode;              // As git has it: 100644, 100755 or 120000.
  std::optional<Bytes> content;  // Absent if it was not asked for, or is too large.

  static void describe(Fields<FileVersion>& fields) {
    fields.required("mode", &FileVersion::mode);
    fields.optional("content", &FileVersion::content);
  }
};

struct Change {
  Bytes path;
  std::optional<FileVersion> before;
  std::optional<FileVersion> after;

  static void describe(Fields<Change>& fields) {
    fields.required("path", &Change::path);
    fields.optional("before", &Change::before);
    fields.optional("after", &Change::after);
  }
};

struct Changes {
  std::vector<Change> changes;
  bool truncated = false;

  static void describe(Fields<Changes>& fields) {
    fields.required("changes", &Changes::changes);
    fields.optional("truncated", &Changes::truncated);
  }
};

}  // namespace paddock
