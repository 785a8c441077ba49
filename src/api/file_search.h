#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock::api {

struct SearchMatch {
  std::string path;
  std::int64_t line = 0;
  std::string text;
  Strings before;
  Strings after;

  static void describe(Fields<SearchMatch>& fields) {
    fields.required("path", &SearchMatch::path);
    fields.required("line", &SearchMatch::line);
    fields.optional("before", &SearchMatch::before);
    fields.required("text", &SearchMatch::text);
    fields.optional("after", &SearchMatch::after);
  }
};

struct SearchFiles : OnFile {
  static constexpr OperationInfo info{
      .name = "sandbox_search",
      .summary =
          "Find lines by regular expression, or without a pattern find files by name. It leaves "
          "out .git and what git ignores, and follows no symbolic link below the path.",
      .route = "GET /v1/sandboxes/{sandbox}/search",
      .scope = Scope::read_only};
  std::string pattern;
  std::string glob;
  std::int64_t context = 0;
  bool ignore_case = false;
  bool include_ignored = false;
  std::int64_t limit = 100;

  struct Reply {
    std::optional<std::vector<SearchMatch>> matches;
    std::optional<Strings> files;
    bool truncated = false;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.optional("matches", &Reply::matches,
                      "With a pattern: each with path, line and up to 300 bytes of text, and the "
                      "lines before and after it that no other match has.");
      fields.optional("files", &Reply::files, "Without a pattern: their paths.");
      fields.optional("truncated", &Reply::truncated, "There may be more.");
      fields.optional("note", &Reply::note, "What was left out.");
    }
  };

  static void describe(Fields<SearchFiles>& fields) {
    InSandbox::describe(fields);
    fields
        .optional("pattern", &SearchFiles::pattern,
                  "A Perl-compatible regular expression, which matches within one line.")
        .headline()
        .max_bytes(16 * kib);
    fields
        .optional(
            "glob", &SearchFiles::glob,
            "Only these files, such as *.py or src/**/*.{ts,tsx}. After ! it means all others.")
        .headline()
        .max_bytes(500);
    fields.optional("path", &SearchFiles::path, "A folder or a file. Default: where commands run.")
        .audited()
        .max_bytes(max_path_bytes);
    fields.optional("context", &SearchFiles::context, "How many lines to give around each match.")
        .range(0, 100);
    fields.optional("ignore_case", &SearchFiles::ignore_case, "For the pattern.");
    fields.optional("include_ignored", &SearchFiles::include_ignored,
                    "Search what git ignores too.");
    fields.optional("limit", &SearchFiles::limit, "The most to return. Default 100.")
        .range(1, 5000);
    describe_host(fields);
  }
};

using FileSearchOperations = OperationList<SearchFiles>;

}  // namespace paddock::api
