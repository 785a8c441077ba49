#pragma once

#include "base/fields.h"

namespace paddock {

// What became of one path when a sandbox's changes were merged into a folder.
struct AppliedChange {
  std::string path;
  std::string change;  // added, modified, deleted, renamed, merged or conflict.
  std::string note;
  bool is_taken = true;  // The other side's version is now in the folder, if only between marks.

  static void describe(Fields<AppliedChange>& fields) {
    fields.required("path", &AppliedChange::path);
    fields.required("change", &AppliedChange::change);
    fields.optional("note", &AppliedChange::note);
  }
};

// The result of sandbox_upload and sandbox_download. `paddock mcp` has the caller's disk and does
// the work. The gateway does not, and gives a URL.
struct TransferView {
  std::string path;
  std::string local_path;
  std::optional<std::int64_t> files;
  std::optional<std::int64_t> bytes;
  std::optional<std::vector<AppliedChange>> changes;
  std::optional<std::int64_t> conflicts;
  std::string url;
  std::string curl;
  std::string curl_for_folder;
  std::string expires_at;
  std::string note;

  static void describe(Fields<TransferView>& fields) {
    using Self = TransferView;
    fields.optional("path", &Self::path, "In the sandbox.");
    fields.required("local_path", &Self::local_path, "On your machine.");
    fields.optional("files", &Self::files, "How many files and links were copied.");
    fields.optional("bytes", &Self::bytes, "Their size.");
    fields.optional(
        "changes", &Self::changes,
        "With changes_only or commits: each with path and change (added, modified, deleted, "
        "renamed, merged or conflict). The first 1,000, conflicts first.");
    fields.optional("conflicts", &Self::conflicts, "How many of them need your hand.");
    fields.optional("url", &Self::url, "Over HTTP: a signed URL that needs no key.");
    fields.optional("curl", &Self::curl,
                    "The line that does the transfer, for a shell on your machine.");
    fields.optional("curl_for_folder", &Self::curl_for_folder,
                    "The line to use if local_path is a folder.");
    fields.optional("expires_at", &Self::expires_at, "When the URL ends.");
    fields.optional("note", &Self::note, "What was left out, or what to do next.");
  }
};

}  // namespace paddock
