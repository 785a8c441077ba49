#pragma once

#include "wire/guest_protocol.h"

// The part of the guest protocol that is about the names, owners and modes of files, and about
// watching them. A request with an `owner` gives what it makes to that user.
namespace paddock::wire {

struct FileDetails {
  std::string path;
  std::string type;
  std::int64_t size = 0;
  std::int64_t mode = 0;
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  std::string owner;
  std::string group;
  std::int64_t modified_unix_ms = 0;
  std::int64_t accessed_unix_ms = 0;
  std::int64_t changed_unix_ms = 0;
  StringMap attributes;
  std::string target;
  std::string real_path;
  std::string target_type;
  std::optional<std::int64_t> target_mode;

  template <class View>
  static void describe(Fields<View>& fields) {
    using Self = FileDetails;
    fields.required("path", &Self::path, "The absolute path.");
    fields.required("type", &Self::type, "file, directory, symlink or other.");
    fields.required("size", &Self::size, "In bytes.");
    fields.required("mode", &Self::mode, "Its permissions, as a number.");
    fields.required("uid", &Self::uid, "Its owner's id.");
    fields.required("gid", &Self::gid, "Its group's id.");
    fields.required("owner", &Self::owner, "Its owner's name, or else that id.");
    fields.required("group", &Self::group, "Its group's name, likewise.");
    fields.required("modified_unix_ms", &Self::modified_unix_ms, "When its content last changed.");
    fields.required("accessed_unix_ms", &Self::accessed_unix_ms, "When it was last read.");
    fields.required("changed_unix_ms", &Self::changed_unix_ms, "When anything about it changed.");
    fields.optional("attributes", &Self::attributes,
                    "Its extended attributes below `user.`, without that prefix.");
    fields.optional("target", &Self::target, "Of a link: what it says.");
    fields.optional("real_path", &Self::real_path, "Of a link: where it leads, if that exists.");
    fields.optional("target_type", &Self::target_type, "The type of what is there.");
    fields.optional("target_mode", &Self::target_mode, "The permissions of what is there.");
  }
};

// With a depth, it first sends what is in the folder as "entries" events, each a JSON array of
// `FileDetails`. They come depth first and by name, and no link among them is followed.
struct DescribeFile {
  static constexpr std::string_view method = "file.describe";
  using Reply = FileDetails;
  std::string path;
  std::string user;
  std::int64_t depth = 0;

  static void describe(Fields<DescribeFile>& fields) {
    fields.required("path", &DescribeFile::path);
    fields.optional("user", &DescribeFile::user);
    fields.optional("depth", &DescribeFile::depth);
  }
};

// With its parents. It is a `conflict` if the folder exists.
struct MakeFolder {
  static constexpr std::string_view method = "folder.make";
  using Reply = FileDetails;
  std::string path;
  std::string user;
  std::string owner;
  std::int64_t mode = 0755;

  static void describe(Fields<MakeFolder>& fields) {
    fields.required("path", &MakeFolder::path);
    fields.optional("user", &MakeFolder::user);
    fields.optional("owner", &MakeFolder::owner);
    fields.optional("mode", &MakeFolder::mode);
  }
};

// Makes the parents of `to`. The reply is false if only a copy can get it there.
struct RenameFile {
  static constexpr std::string_view method = "file.rename";
  using Reply = bool;
  std::string path;
  std::string user;
  std::string owner;
  std::string to;

  static void describe(Fields<RenameFile>& fields) {
    fields.required("path", &RenameFile::path);
    fields.optional("user", &RenameFile::user);
    fields.optional("owner", &RenameFile::owner);
    fields.required("to", &RenameFile::to);
  }
};

struct SetPermissions {
  static constexpr std::string_view method = "file.permissions";
  using Reply = FileDetails;
  std::string path;
  std::string user;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;
  std::optional<std::int64_t> mode;

  static void describe(Fields<SetPermissions>& fields) {
    fields.required("path", &SetPermissions::path);
    fields.optional("user", &SetPermissions::user);
    fields.optional("uid", &SetPermissions::uid);
    fields.optional("gid", &SetPermissions::gid);
    fields.optional("mode", &SetPermissions::mode);
  }
};

struct StartWatch {
  static constexpr std::string_view method = "watch.start";
  using Reply = Empty;
  std::string path;
  std::string user;
  std::string id;
  bool recursive = false;
  bool with_details = false;

  static void describe(Fields<StartWatch>& fields) {
    fields.required("path", &StartWatch::path);
    fields.optional("user", &StartWatch::user);
    fields.required("id", &StartWatch::id);
    fields.optional("recursive", &StartWatch::recursive);
    fields.optional("with_details", &StartWatch::with_details);
  }
};

struct FileEvent {
  std::string name;  // Relative to the watched folder.
  std::string change;
  std::optional<FileDetails> details;

  static void describe(Fields<FileEvent>& fields) {
    fields.required("name", &FileEvent::name);
    fields.required("change", &FileEvent::change)
        .one_of({"create", "write", "remove", "rename", "chmod"});
    fields.optional("details", &FileEvent::details);
  }
};

// Takes the oldest events, after waiting up to `wait_ms` for the first.
struct ReadWatch {
  static constexpr std::string_view method = "watch.read";
  using Reply = std::vector<FileEvent>;
  std::string id;
  std::int64_t wait_ms = 0;

  static void describe(Fields<ReadWatch>& fields) {
    fields.required("id", &ReadWatch::id);
    fields.required("wait_ms", &ReadWatch::wait_ms);
  }
};

struct EndWatch {
  static constexpr std::string_view method = "watch.end";
  using Reply = Empty;
  std::string id;

  static void describe(Fields<EndWatch>& fields) { fields.required("id", &EndWatch::id); }
};

}  // namespace paddock::wire
