#pragma once

#include "hosts/host.h"

namespace paddock {

enum class Status : std::uint8_t { starting, running, sleeping, failed, deleted };

std::string_view status_name(Status status);
bool may_become(Status from, Status to);

template <>
struct Codec<Status> {
  static json::object type();
  static Result<> decode(Status& out, const json::value& value, const Decoding& decoding);
  static json::value encode(Status value, std::string& attachments);
};

// What the database holds of a sandbox. Released fields keep their names and meanings.
struct SandboxRecord {
  std::string id;
  std::string workspace;
  std::string owner;
  std::string name;
  Status status = Status::starting;
  std::string machine;
  std::string host;
  std::string profile;
  std::string size;
  Limits limits;
  std::string image_name;
  Image image;  // Empty while it is being built.
  StringMap labels;
  std::int64_t created_unix_ms = 0;
  // Why it failed, or what its next user must be told.
  std::string notice;

  static void describe(Fields<SandboxRecord>& fields);
};

}  // namespace paddock
