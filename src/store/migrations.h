#pragma once

#include <array>

namespace paddock {

// A database of version N has had the first N steps. A released step never changes.
inline constexpr std::array migrations{
    R"(
-- Workspaces, people, keys, environments, connections and hosts.
CREATE TABLE records (
  kind TEXT NOT NULL,
  workspace TEXT NOT NULL,
  name TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (kind, workspace, name)
) STRICT;

-- `cost` is in billionths, and `until` is the moment up to which the sandbox is counted.
CREATE TABLE usage (
  sandbox_id TEXT NOT NULL,
  day TEXT NOT NULL,
  workspace TEXT NOT NULL,
  sandbox TEXT NOT NULL,
  person TEXT NOT NULL,
  repo TEXT NOT NULL,
  branch TEXT NOT NULL,
  pr TEXT NOT NULL,
  cpu_ms INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  until INTEGER NOT NULL,
  PRIMARY KEY (sandbox_id, day)
) STRICT;
CREATE INDEX usage_by_day ON usage (workspace, day);

-- `record` is JSON, so that a new optional field needs no migration.
CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY,
  workspace TEXT NOT NULL,
  record TEXT NOT NULL
) STRICT;

-- Every machine that a host may have for us. `host` is empty for the local one.
CREATE TABLE machines (id TEXT PRIMARY KEY, host TEXT NOT NULL) STRICT;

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

-- The columns before `record` repeat what is in it, for filters and lists.
CREATE TABLE executions (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  workspace TEXT NOT NULL,
  sandbox_id TEXT NOT NULL,
  sandbox TEXT NOT NULL,
  audience TEXT NOT NULL,
  type TEXT NOT NULL,
  success INTEGER NOT NULL,
  tags TEXT NOT NULL,
  has_description INTEGER NOT NULL,
  has_notes INTEGER NOT NULL,
  created_unix_ms INTEGER NOT NULL,
  brief TEXT NOT NULL,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX executions_by_workspace ON executions (workspace);
CREATE INDEX executions_by_sandbox ON executions (workspace, sandbox_id);

CREATE TABLE skills (
  number INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  skill_key TEXT NOT NULL,
  record TEXT NOT NULL,
  UNIQUE (workspace, kind, id)
) STRICT;
CREATE INDEX skills_by_key ON skills (workspace, kind, skill_key);

-- `person` is empty for a secret of the whole workspace.
CREATE TABLE secrets (
  workspace TEXT NOT NULL,
  name TEXT NOT NULL,
  person TEXT NOT NULL,
  rules TEXT NOT NULL,
  sealed TEXT NOT NULL,
  PRIMARY KEY (workspace, name, person)
) STRICT;

CREATE TABLE audit (
  number INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  person TEXT NOT NULL,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_person ON audit (workspace, person);
CREATE INDEX audit_by_workspace ON audit (workspace);

-- `turn` is when the turn began.
CREATE TABLE searches (
  workspace TEXT NOT NULL,
  person TEXT NOT NULL,
  at INTEGER NOT NULL,
  turn INTEGER NOT NULL
) STRICT;

-- The gateway's own keys, such as the one that signs URLs.
CREATE TABLE keyring (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
)",
    R"(
-- `Keyring` seals what this holds, and drops it once the file has no clear copy left.
ALTER TABLE keyring RENAME TO clear_keyring;
CREATE TABLE keyring (name TEXT PRIMARY KEY, sealed TEXT NOT NULL) STRICT;

-- A call is entered when it begins.
ALTER TABLE audit ADD COLUMN running INTEGER NOT NULL DEFAULT 0;
CREATE INDEX audit_running ON audit (number) WHERE running;
)",
    R"(
-- Few executions have tags, and a search for one reads only this.
CREATE INDEX executions_with_tags ON executions (workspace, number, tags) WHERE tags != '';
)",
    R"(
  -- Calls, and events in the life of sandboxes. `person` made the call, or is the one whom the event
  -- is for, and is empty if that is the whole workspace. A running call has no `outcome`.
  CREATE TABLE timeline (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    person TEXT NOT NULL,
    by_admin INTEGER NOT NULL,
    is_call INTEGER NOT NULL,
    sandbox_id TEXT NOT NULL,
    sandbox TEXT NOT NULL,
    name TEXT NOT NULL,
    gist TEXT NOT NULL,
    outcome TEXT NOT NULL,
    duration_ms INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX timeline_by_workspace ON timeline (workspace);
  CREATE INDEX timeline_by_sandbox ON timeline (sandbox_id, is_call);

  -- The arguments and the result of a call in the timeline.
  CREATE TABLE call_contents (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    sealed TEXT NOT NULL
  ) STRICT;
  CREATE INDEX call_contents_by_workspace ON call_contents (workspace, number, bytes);

  CREATE TABLE samples (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    sandbox_id TEXT NOT NULL,
    cpu_millis INTEGER NOT NULL,
    memory_bytes INTEGER NOT NULL,
    disk_bytes INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX samples_by_sandbox ON samples (sandbox_id, at);

  -- `due` is the time of the next attempt, and null once there will be none.
  CREATE TABLE deliveries (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    webhook TEXT NOT NULL,
    due INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    delivered INTEGER NOT NULL DEFAULT 0,
    result TEXT NOT NULL DEFAULT '',
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX deliveries_by_webhook ON deliveries (workspace, webhook);
  CREATE INDEX deliveries_due ON deliveries (workspace, webhook, due) WHERE due IS NOT NULL;
  )",
};

}  // namespace paddock
