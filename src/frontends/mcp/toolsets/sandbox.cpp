#include "api/catalog.h"
#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {

Toolset sandbox_toolset() {
  return {
      .instructions =
          "Paddock gives you disposable Linux sandboxes. Make one with sandbox_create, and refer "
          "to "
          "it by name. You are root there, and work belongs in /workspace, unless the sandbox "
          "names a user or a workdir. Each sandbox_exec is a "
          "fresh shell. For a server or a long task, set background and follow it with "
          "sandbox_job. "
          "When a result has a note, read it: it names a limit that was hit or a connection that "
          "was blocked. To try several approaches, fork, and compare the forks with sandbox_diff; "
          "before a risky step, make a checkpoint. An idle sandbox sleeps, and any use wakes it. "
          "Delete a sandbox when you are done with it.",
      .tools = {
          plain_tool("sandbox_list", "List sandboxes"),
          plain_tool("sandbox_create", "Create a sandbox",
                     {"idempotency_key", "max_cost", "shared", "folders", "cpus", "memory_bytes",
                      "env", "on_expiry", "restriction", "header_rules", "annotations"}),
          plain_tool("sandbox_exec", "Run a command",
                     {"stream_output", "keep_stdin_open", "terminal", "start", "default_cwd",
                      "language", "description", "tags"}),
          plain_tool("sandbox_command", "Run git, npm or pip", {"description", "tags"}),
          plain_tool("sandbox_python", "Run Python", {"description", "tags"}),
          plain_tool("sandbox_browser", "Drive the browser",
                     {"description", "tags", "batch", "learn", "include_trace"}),
          plain_tool("sandbox_desktop", "Use the desktop"),
          {.name = "sandbox_job",
           .title = "Follow a command",
           .description = "Every command is a job, and runs on if your call times out. list shows "
                          "running and "
                          "recent jobs; read gives a job's output so far; wait does so once it "
                          "ends; kill ends "
                          "it with all that it started.",
           .actions = {action("list", "job_list"), action("read", "job_read"),
                       action("wait", "job_wait"), action("kill", "job_kill")}},
          plain_tool("sandbox_read_file", "Read a file"),
          plain_tool("sandbox_write_file", "Write a file"),
          plain_tool("sandbox_edit_file", "Edit a file"),
          plain_tool("sandbox_list_files", "List files"),
          plain_tool("sandbox_upload", "Copy files in"),
          plain_tool("sandbox_download", "Copy files or changes out"),
          plain_tool("sandbox_fork", "Fork a sandbox", {"idempotency_key"}),
          {.name = "sandbox_checkpoint",
           .title = "Save or roll back",
           .description = "create saves a sandbox's files, processes and memory; restore rolls it "
                          "back to that "
                          "moment, as often as you like and in any order; list and delete manage "
                          "them. Make one before a risky step.",
           .actions = {action("create", "checkpoint_create"), action("list", "checkpoint_list"),
                       action("restore", "checkpoint_restore"),
                       action("delete", "checkpoint_delete")}},
          plain_tool("sandbox_diff", "See what changed"),
          plain_tool("sandbox_share", "Share a port"),
          plain_tool("sandbox_link", "Link a file"),
          plain_tool("sandbox_logs", "Follow the set-up"),
          plain_tool("sandbox_stop", "Stop a sandbox"),
          plain_tool("sandbox_start", "Start a sandbox"),
          plain_tool("sandbox_hold", "Keep a sandbox awake"),
          plain_tool("sandbox_delete", "Delete a sandbox"),
      }};
}

}  // namespace paddock::mcp
