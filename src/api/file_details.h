#pragma once

// The names, owners and modes of files, and watching them.

#include "api/common_arguments.h"
#include "api/operation.h"
#include "wire/file_details_protocol.h"

namespace paddock::api {

inline constexpr std::int64_t max_described_files = 200'000;

struct DescribeFile : OnFile {
  static constexpr OperationInfo info{
      .name = "file_describe",
      .summary =
          "Describe a path in full without following a link, and maybe all that is below it.",
      .route = "GET /v1/sandboxes/{sandbox}/details",
      .scope = Scope::read_only};
  std::int64_t depth = 0;

  struct Reply : wire::FileDetails {
    std::vector<wire::FileDetails> entries;

    static void describe(Fields<Reply>& fields) {
      FileDetails::describe(fields);
      fields.optional("entries", &Reply::entries,
                      "Up to 200,000, depth first and by name, each with the fields above.");
    }
  };

  static void describe(Fields<DescribeFile>& fields) {
    describe_with_owner(fields);
    fields
        .optional("depth", &DescribeFile::depth, "How many levels of a folder to list. Default 0.")
        .range(0, UINT32_MAX);
  }
};

struct MakeFolder : OnFile {
  static constexpr OperationInfo info{
      .name = "folder_make",
      .summary = "Make a folder with its parents. It is a conflict if the folder exists.",
      .route = "POST /v1/sandboxes/{sandbox}/folder",
      .effect = Effect::adds};
  using Reply = wire::FileDetails;
  std::int64_t mode = 0755;

  static void describe(Fields<MakeFolder>& fields) {
    describe_with_owner(fields);
    fields
        .optional("mode", &MakeFolder::mode, "Its permissions, as a number. Default 493, or 0755.")
        .range(0, 07777);
  }
};

struct MoveFile : OnFile {
  static constexpr OperationInfo info{
      .name = "file_move",
      .summary = "Move or rename a file or a folder. A file that has the new path is replaced.",
      .route = "POST /v1/sandboxes/{sandbox}/move",
      .effect = Effect::changes};
  using Reply = wire::FileDetails;
  std::string to;

  static void describe(Fields<MoveFile>& fields) {
    describe_with_owner(fields);
    fields.required("to", &MoveFile::to, "The new path. Its folders are made.")
        .audited()
        .max_bytes(max_path_bytes);
  }
};

struct SetPermissions : OnFile {
  static constexpr OperationInfo info{.name = "file_permissions",
                                      .summary = "Change the owner, group or mode of a path.",
                                      .route = "PATCH /v1/sandboxes/{sandbox}/details",
                                      .effect = Effect::replaces};
  using Reply = wire::FileDetails;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;
  std::optional<std::int64_t> mode;

  static void describe(Fields<SetPermissions>& fields) {
    OnFile::describe(fields);
    fields.optional("uid", &SetPermissions::uid, "The new owner's id.").range(0, 65'535);
    fields.optional("gid", &SetPermissions::gid, "The new group's id.").range(0, 65'535);
    fields.optional("mode", &SetPermissions::mode, "The new permissions, as a number.")
        .range(0, 07777);
  }
};

struct StartWatch : OnFile {
  static constexpr OperationInfo info{
      .name = "watch_start",
      .summary = "Begin to collect the changes in a folder. A sandbox has up to 64 watches.",
      .route = "POST /v1/sandboxes/{sandbox}/watches",
      .effect = Effect::adds};
  bool recursive = false;
  bool with_details = false;

  struct Reply {
    std::string watch;

    static void describe(Fields<Reply>& fields) {
      fields.required("watch", &Reply::watch, "Its id.");
    }
  };

  static void describe(Fields<StartWatch>& fields) {
    describe_with_owner(fields);
    fields.optional("recursive", &StartWatch::recursive, "Watch the folders below it too.");
    fields.optional("with_details", &StartWatch::with_details,
                    "Describe each file that is there after its change.");
  }
};

struct OnWatch : InSandbox {
  std::string watch;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("watch", &OnWatch::watch, "The id that watch_start gave.").max_bytes(64);
  }
};

struct ReadWatch : OnWatch {
  static constexpr OperationInfo info{
      .name = "watch_read",
      .summary = "Take the oldest changes that a watch has collected. It keeps up to 100,000.",
      .route = "POST /v1/sandboxes/{sandbox}/watches/{watch}/read",
      .effect = Effect::adjusts,
      .audited = false,
      .watched = false};
  std::int64_t wait_seconds = 0;

  struct Reply {
    std::vector<wire::FileEvent> events;

    static void describe(Fields<Reply>& fields) {
      fields.required(
          "events", &Reply::events,
          "Up to 1,000, each with name, change (create, write, remove, rename or chmod) "
          "and maybe details.");
    }
  };

  static void describe(Fields<ReadWatch>& fields) {
    OnWatch::describe(fields);
    fields.optional("wait_seconds", &ReadWatch::wait_seconds, "How long to wait for the first.")
        .range(0, 3600);
  }
};

struct EndWatch : OnWatch {
  static constexpr OperationInfo info{.name = "watch_end",
                                      .summary = "End a watch.",
                                      .route = "DELETE /v1/sandboxes/{sandbox}/watches/{watch}",
                                      .effect = Effect::replaces};
  using Reply = Empty;
};

using FileDetailOperations = OperationList<DescribeFile, MakeFolder, MoveFile, SetPermissions,
                                           StartWatch, ReadWatch, EndWatch>;

}  // namespace paddock::api
