#pragma once

#include "wire/guest_protocol.h"

// The part of the guest protocol that is about files. A request with a `user` has that user's
// rights, and what it makes is theirs.
namespace paddock::wire {

struct ReadFile {
  static constexpr std::string_view method = "file.read";
  std::string path;
  std::int64_t offset = 0;
  std::int64_t max_bytes = 0;
  std::string user;

  struct Reply {
    Bytes content;
    std::int64_t size = 0;
    bool more = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("content", &Reply::content);
      fields.required("size", &Reply::size);
      fields.optional("more", &Reply::more);
    }
  };

  static void describe(Fields<ReadFile>& fields) {
    fields.required("path", &ReadFile::path);
    fields.required("offset", &ReadFile::offset);
    fields.required("max_bytes", &ReadFile::max_bytes);
    fields.optional("user", &ReadFile::user);
  }
};

struct WriteFile {
  static constexpr std::string_view method = "file.write";
  using Reply = Empty;
  std::string path;
  Bytes content;
  std::optional<std::int64_t> mode;
  std::string user;

  static void describe(Fields<WriteFile>& fields) {
    fields.required("path", &WriteFile::path);
    fields.required("content", &WriteFile::content);
    fields.optional("mode", &WriteFile::mode);
    fields.optional("user", &WriteFile::user);
  }
};

struct Edit {
  Bytes old_text;
  Bytes new_text;
  bool all = false;

  template <class Request>
  static void describe(Fields<Request>& fields) {
    fields.required("old", &Edit::old_text);
    fields.required("new", &Edit::new_text);
    fields.optional("all", &Edit::all);
  }
};

struct EditFile : Edit {
  static constexpr std::string_view method = "file.edit";
  using Reply = std::int64_t;  // How many places changed.
  std::string path;
  std::string user;

  static void describe(Fields<EditFile>& fields) {
    fields.required("path", &EditFile::path);
    Edit::describe(fields);
    fields.optional("user", &EditFile::user);
  }
};

// Each edit sees the result of those before it. The file is written only if all succeed.
struct ApplyEdits {
  static constexpr std::string_view method = "file.edits";
  using Reply = std::int64_t;
  std::string path;
  std::vector<Edit> edits;
  std::string user;

  static void describe(Fields<ApplyEdits>& fields) {
    fields.required("path", &ApplyEdits::path);
    fields.required("edits", &ApplyEdits::edits);
    fields.optional("user", &ApplyEdits::user);
  }
};

struct FileEntry {
  std::string name;
  std::string type;
  std::int64_t size = 0;
  std::int64_t modified_unix_ms = 0;
  std::string target;
  std::int64_t mode = 0644;

  static void describe(Fields<FileEntry>& fields) {
    fields.required("name", &FileEntry::name);
    fields.required("type", &FileEntry::type).one_of({"file", "directory", "symlink", "other"});
    fields.required("size", &FileEntry::size);
    fields.required("modified_unix_ms", &FileEntry::modified_unix_ms);
    fields.optional("target", &FileEntry::target);
    fields.optional("mode", &FileEntry::mode).range(0, 0777);
  }
};

struct ListFiles {
  static constexpr std::string_view method = "file.list";
  std::string path;
  std::int64_t depth = 1;
  std::string user;

  struct Reply {
    std::string real_path;
    std::vector<FileEntry> entries;
    bool truncated = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("real_path", &Reply::real_path);
      fields.required("entries", &Reply::entries);
      fields.optional("truncated", &Reply::truncated);
    }
  };

  static void describe(Fields<ListFiles>& fields) {
    fields.required("path", &ListFiles::path);
    fields.required("depth", &ListFiles::depth);
    fields.optional("user", &ListFiles::user);
  }
};

// A file, a link, or a folder with all that is in it.
struct RemoveFile {
  static constexpr std::string_view method = "file.remove";
  using Reply = Empty;
  std::string path;
  std::string user;
  // It is a `conflict` if the file has changed since that long ago.
  std::int64_t unchanged_for_ms = 0;

  static void describe(Fields<RemoveFile>& fields) {
    fields.required("path", &RemoveFile::path);
    fields.optional("user", &RemoveFile::user);
    fields.optional("unchanged_for_ms", &RemoveFile::unchanged_for_ms);
  }
};

// Follows links.
struct StatFile {
  static constexpr std::string_view method = "file.stat";
  using Reply = FileEntry;
  std::string path;
  std::string user;

  static void describe(Fields<StatFile>& fields) {
    fields.required("path", &StatFile::path);
    fields.optional("user", &StatFile::user);
  }
};

inline constexpr std::int64_t max_others_bytes = 64 * kib;

struct Moved {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::string path;  // Where they are.
  // If they were asked for, and are not too many: the paths that the folder has besides the
  // archive's. A folder stands for all that is in it.
  std::optional<Strings> others;

  static void describe(Fields<Moved>& fields) {
    fields.required("files", &Moved::files);
    fields.required("bytes", &Moved::bytes);
    fields.optional("path", &Moved::path).max_bytes(8 * kib);
    fields.optional("others", &Moved::others).max_bytes(max_others_bytes);
  }
};

// Sends a "size" event with the size of the whole file, then the bytes as "data" events.
struct SendFile {
  static constexpr std::string_view method = "file.send";
  using Reply = Moved;
  std::string path;
  std::int64_t offset = 0;
  std::optional<std::int64_t> length;
  std::string user;

  static void describe(Fields<SendFile>& fields) {
    fields.required("path", &SendFile::path);
    fields.required("offset", &SendFile::offset);
    fields.optional("length", &SendFile::length);
    fields.optional("user", &SendFile::user);
  }
};

// Sends what is in a folder as a tar archive, in "data" events.
struct SendTree {
  static constexpr std::string_view method = "tree.send";
  using Reply = Moved;
  std::string path;

  bool as_image = false;  // The root with its owners, and without what a host mounts there.
  std::string user;
  // With `as_image`: it is the upper folder of an overlay, with its whiteouts.
  bool as_layer = false;

  static void describe(Fields<SendTree>& fields) {
    fields.optional("as_image", &SendTree::as_image);
    fields.optional("as_layer", &SendTree::as_layer);
    fields.required("path", &SendTree::path);
    fields.optional("user", &SendTree::user);
  }
};

// The body is the file's content. It gets its name only once it is whole.
struct ReceiveFile {
  static constexpr std::string_view method = "file.receive";
  using Reply = Moved;
  std::string path;
  std::string name;  // Added to `path` if that is a folder.
  std::optional<std::int64_t> mode;
  std::string user;
  std::string owner;     // Of the file, and of the folders that are made for it.
  StringMap attributes;  // As in `FileDetails`.

  static void describe(Fields<ReceiveFile>& fields) {
    fields.optional("owner", &ReceiveFile::owner);
    fields.optional("attributes", &ReceiveFile::attributes);
    fields.required("path", &ReceiveFile::path);
    fields.optional("name", &ReceiveFile::name);
    fields.optional("mode", &ReceiveFile::mode);
    fields.optional("user", &ReceiveFile::user);
  }
};

// With `keeps_only`, a file of this name in the archive lists further paths to keep, each ended by
// a zero byte.
inline constexpr auto kept_paths_file = ".paddock-kept";

// The body is a tar archive, to be unpacked in the folder `path`.
struct ReceiveTree {
  static constexpr std::string_view method = "tree.receive";
  using Reply = Moved;
  std::string path;
  bool layer = false;  // It is a layer of an OCI image.
  std::string user;
  bool lists_others = false;
  // Afterwards all else in the folder is removed, apart from these paths and .git.
  std::optional<Strings> keeps_only;
  std::int64_t unchanged_for_ms = 0;  // As for `RemoveFile`, of each file that it replaces.
  bool replaces_folders = false;  // A file may take the place of a folder, and the other way round.
  Strings left_out;               // Paths in the folder, at and below which nothing is written.

  static void describe(Fields<ReceiveTree>& fields) {
    fields.required("path", &ReceiveTree::path);
    fields.optional("layer", &ReceiveTree::layer);
    fields.optional("lists_others", &ReceiveTree::lists_others);
    fields.optional("keeps_only", &ReceiveTree::keeps_only);
    fields.optional("unchanged_for_ms", &ReceiveTree::unchanged_for_ms);
    fields.optional("replaces_folders", &ReceiveTree::replaces_folders);
    fields.optional("left_out", &ReceiveTree::left_out);
    fields.optional("user", &ReceiveTree::user);
  }
};

}  // namespace paddock::wire
