#pragma once

// The part of the guest protocol that searches files.

#include "base/fields.h"

namespace paddock::wire {

inline constexpr std::int64_t search_seconds = 30;
inline constexpr std::int64_t shown_line_bytes = 300;

// A line, or a part of a long one.
struct FoundLine {
  Bytes text;
  // The part of `text` that is to be shown. What lies around it is only there to be masked with it.
  std::int64_t from = 0;
  std::int64_t to = 0;
  bool starts_earlier = false;
  bool goes_on = false;

  static void describe(Fields<FoundLine>& fields) {
    fields.required("text", &FoundLine::text);
    fields.required("from", &FoundLine::from).range(0, INT32_MAX);
    fields.required("to", &FoundLine::to).range(0, INT32_MAX);
    fields.optional("starts_earlier", &FoundLine::starts_earlier);
    fields.optional("goes_on", &FoundLine::goes_on);
  }
};

// Without a pattern it has only a path.
struct Found {
  std::string path;  // From the folder that was searched. Empty if that was this file.
  std::int64_t number = 0;
  FoundLine line;
  std::vector<FoundLine> before;
  std::vector<FoundLine> after;

  static void describe(Fields<Found>& fields) {
    fields.required("path", &Found::path);
    fields.required("number", &Found::number);
    fields.required("line", &Found::line);
    fields.optional("before", &Found::before);
    fields.optional("after", &Found::after);
  }
};

struct SearchFiles {
  static constexpr std::string_view method = "file.search";
  std::string path;
  std::string pattern;
  std::string glob;
  bool ignore_case = false;
  bool include_ignored = false;
  std::int64_t context = 0;
  std::int64_t limit = 100;
  std::int64_t margin = 0;  // How many bytes to give around the part of a line that is shown.
  std::string user;

  struct Reply {
    std::vector<Found> found;
    bool more = false;
    bool timed_out = false;
    std::int64_t searched = 0;
    std::int64_t ignored = 0;     // Files and whole folders.
    std::int64_t unreadable = 0;  // Likewise.
    std::int64_t binary = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("found", &Reply::found);
      fields.optional("more", &Reply::more);
      fields.optional("timed_out", &Reply::timed_out);
      fields.required("searched", &Reply::searched);
      fields.required("ignored", &Reply::ignored);
      fields.required("unreadable", &Reply::unreadable);
      fields.required("binary", &Reply::binary);
    }
  };

  static void describe(Fields<SearchFiles>& fields) {
    fields.required("path", &SearchFiles::path);
    fields.optional("pattern", &SearchFiles::pattern);
    fields.optional("glob", &SearchFiles::glob);
    fields.optional("ignore_case", &SearchFiles::ignore_case);
    fields.optional("include_ignored", &SearchFiles::include_ignored);
    fields.required("context", &SearchFiles::context);
    fields.required("limit", &SearchFiles::limit);
    fields.required("margin", &SearchFiles::margin);
    fields.optional("user", &SearchFiles::user);
  }
};

}  // namespace paddock::wire
