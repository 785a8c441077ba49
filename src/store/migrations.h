#pragma once

#include <array>

namespace paddock {

// A database of version N has had the first N steps. A released step never changes.
inline constexpr std::array migrations{
    R"(
      CREATE TABLE keys (
        id TEXT PRIMARY KEY,
        workspace TEXT NOT NULL,
        person TEXT NOT NULL,
        scope TEXT NOT NULL,
        digest TEXT NOT NULL UNIQUE
      ) STRICT;

      -- `record` is JSON, so that a new optional field needs no migration.
      CREATE TABLE sandboxes (
        id TEXT PRIMARY KEY,
        workspace TEXT NOT NULL,
        record TEXT NOT NULL
      ) STRICT;

      -- Every machine that a host may have for us.
      CREATE TABLE machines (id TEXT PRIMARY KEY) STRICT;

  CREATE TABLE images (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    record TEXT NOT NULL
  ) STRICT;

  CREATE TABLE artifacts (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    record TEXT NOT NULL
  ) STRICT;

  -- The gateway's own keys, such as the one that signs URLs.
  CREATE TABLE keyring (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
    )",
};

}  // namespace paddock
