// The default toolset. A model reads all of this at the start of every task, so each tool lists
// only the parameters that are often needed, and explains only those whose names do not.

#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {
namespace {

constexpr auto sandbox_instructions =
    "Paddock gives you disposable Linux sandboxes. Make one with sandbox_create, and pass its name "
    "to the other tools as sandbox. You are root there, and commands and relative paths start in "
    "/workspace, unless the sandbox names a user or a workdir. When a result has a note, read it: "
    "it names a limit that was hit or a connection that was blocked. To try several approaches, "
    "fork; before a risky step, make a checkpoint. An idle sandbox sleeps, and any use wakes it. "
    "Delete the sandboxes that you made when nobody needs them any more.";

Tool short_tool(std::string_view operation, std::string_view title, std::string_view description,
                std::vector<Listed> listed, Names hidden = {}) {
  Tool tool = plain_tool(operation, title, std::move(hidden));
  tool.description = description;
  tool.listed = std::move(listed);
  return tool;
}

std::vector<Tool> creation_tools() {
  return {
      short_tool("sandbox_list", "List sandboxes",
                 "List your sandboxes, and the profiles and secrets that you can use.",
                 {{"label", "Only those with this KEY or KEY=VALUE."}, {"cursor"}}),
      short_tool(
          "sandbox_create", "Create a sandbox",
          "Create a Linux sandbox with bash, git, a C compiler, Python, Node and network access. "
          "It is ready for commands at once, and lasts until it is deleted.",
          {{"name", "Use lowercase letters, digits and dashes."},
           {"profile", "Choose one from sandbox_list."},
           {"image"},
           {"size",
            "Choose small (2 CPUs, 4 GB, the default), medium, large or xlarge. Each doubles."},
           {"browser", "Add Chromium, pandas and matplotlib."},
           {"desktop", "Add a desktop too."},
           {"services", "These servers are started at each boot and kept running."},
           {"ttl_seconds", "Delete it after this long."},
           {"wait", "Wait until it has set itself up and its services listen."}},
          {"idempotency_key", "max_cost", "shared", "folders", "cpus", "memory_bytes", "env",
           "on_expiry", "restriction", "header_rules", "annotations"}),
  };
}

std::vector<Tool> running_tools() {
  return {
      short_tool(
          "sandbox_exec", "Run a command",
          "Run a command in a fresh `bash -lc`, so cd and variables do not carry over. Long output "
          "keeps its head and tail, and sandbox_job reads the rest. If the call times out, the "
          "command runs on.",
          {{"sandbox"},
           {"command"},
           {"cwd"},
           {"background",
            "Return at once with a job. Use it for a server, or for work of over a minute."},
           {"timeout_seconds",
            "Kill it after this long. The default is 600, and none in the background."},
           {"stdin"},
           {"env"},
           {"secrets",
            "Name secrets from sandbox_list. $NAME is then a placeholder that works in HTTPS "
            "headers to that secret's hosts."},
           {"host", "Run it as root, without the profile's user, workdir and wrapper."}},
          {"stream_output", "keep_stdin_open", "terminal", "start", "default_cwd", "language",
           "description", "tags"}),
      short_tool(
          "sandbox_command", "Run git, npm or pip",
          "Run git, npm or pip with the credentials that the workspace has for it. No shell "
          "reads the arguments.",
          {{"sandbox"}, {"argv", R"(An example is ["git", "pull"].)"}, {"cwd"}, {"background"}},
          {"description", "tags"}),
      {.name = "sandbox_job",
       .title = "Follow a command",
       .description = "Every command is a job. list shows the running and recent ones, read gives "
                      "a job's output so far, wait gives it once the job ends, and kill ends the "
                      "job with all that it started.",
       .actions = {action("list", "job_list"), action("read", "job_read"),
                   action("wait", "job_wait"), action("kill", "job_kill")},
       .listed = {{"sandbox"},
                  {"action"},
                  {"job"},
                  {"stream"},
                  {"offset", "Read the stream from this byte, such as the last next_offset."},
                  {"find", "Read only the lines that contain this text."},
                  {"timeout_seconds", "Wait for at most this long. The default is 50."}}},
      short_tool(
          "sandbox_python", "Run Python",
          "Run Python as a notebook cell. Variables persist across calls, forks and "
          "checkpoints. The last value is returned, and plots are shown to you.",
          {{"sandbox"}, {"code"}, {"timeout_seconds"}, {"reset", "Start without the variables."}},
          {"description", "tags"}),
      short_tool(
          "sandbox_browser", "Drive the browser",
          "Drive Chromium with agent-browser commands, in a sandbox that was created with "
          "browser. After `open URL`, `snapshot -i` lists elements with refs for `click "
          "@e1` or `fill @e2 \"text\"`. There are also `get text SELECTOR`, `select`, `wait`, "
          "`press`, "
          "`eval`, `console`, `screenshot` and `--help`. It reaches the sandbox's localhost.",
          {{"sandbox"}, {"commands", "They run in order, until one fails."}, {"timeout_seconds"}},
          {"description", "tags", "batch", "learn", "include_trace"}),
      short_tool(
          "sandbox_desktop", "Use the desktop",
          "Use the 1280 by 800 desktop of a sandbox that was created with desktop. Programs "
          "that you start appear on it. Each action returns a screenshot, and a URL at which "
          "a person can take over.",
          {{"sandbox"},
           {"action"},
           {"x"},
           {"y"},
           {"to_x"},
           {"to_y"},
           {"button"},
           {"count", "Click this often."},
           {"text"},
           {"key", "Examples are Return and ctrl+l."},
           {"direction"}}),
  };
}

std::vector<Tool> file_tools() {
  return {
      short_tool(
          "sandbox_read_file", "Read a file",
          "Read a text file into stdout, or see a picture. A long file says where to go on.",
          {{"sandbox"}, {"path"}, {"start_line"}, {"end_line"}, {"offset", "Start at this byte."}}),
      short_tool("sandbox_write_file", "Write a file",
                 "Write a whole file, and make its folders. An existing file keeps its mode.",
                 {{"sandbox"}, {"path"}, {"content"}, {"encoding"}}),
      short_tool(
          "sandbox_edit_file", "Edit a file",
          "Replace the exact text old with new. It must match in one place, unless all is set.",
          {{"sandbox"},
           {"path"},
           {"old"},
           {"new"},
           {"all"},
           {"edits", "Instead make several edits in order. If one fails, none is made."}}),
      short_tool("sandbox_list_files", "List files", "List a folder, with its hidden entries.",
                 {{"sandbox"}, {"path"}, {"depth"}}),
      short_tool("sandbox_search", "Search files",
                 "Find lines by regular expression below a path, or without a pattern find files "
                 "by glob. It skips what git ignores.",
                 {{"sandbox"},
                  {"pattern"},
                  {"glob", "Examples are *.py and src/**/*.{ts,tsx}."},
                  {"path"},
                  {"context", "Show this many lines around each match."},
                  {"ignore_case"},
                  {"include_ignored"},
                  {"limit"}}),
      short_tool("sandbox_upload", "Copy files in",
                 "Copy a file or folder from your machine into a sandbox. What is in a folder "
                 "lands directly in path. A checkout "
                 "comes with its history and uncommitted work, and without ignored files.",
                 {{"sandbox"},
                  {"local_path"},
                  {"path", "The default is where commands run."},
                  {"changes_only", "Merge in what changed on your machine since the upload."}}),
      short_tool(
          "sandbox_download", "Copy files or changes out",
          "Copy a file, or what is in a folder, from a sandbox to your machine.",
          {{"sandbox"},
           {"local_path"},
           {"path"},
           {"changes_only",
            "Merge what changed since the upload into your folder, and keep your own edits."},
           {"commits", "Instead fetch its git branches as paddock/SANDBOX/BRANCH."}}),
  };
}

std::vector<Tool> state_tools() {
  return {
      short_tool("sandbox_fork", "Fork a sandbox",
                 "Copy a sandbox with its files, running processes and memory, in a fraction of a "
                 "second. Connections to the outside do not come along.",
                 {{"sandbox"},
                  {"name", "Several forks get -1, -2 and so on after it."},
                  {"count"},
                  {"checkpoint", "Fork from this checkpoint instead of from now."}},
                 {"idempotency_key"}),
      {.name = "sandbox_checkpoint",
       .title = "Save or roll back",
       .description = "create saves a sandbox's files, processes and memory, and restore rolls it "
                      "back to that moment, as often as you like.",
       .actions = {action("create", "checkpoint_create"), action("list", "checkpoint_list"),
                   action("restore", "checkpoint_restore"), action("delete", "checkpoint_delete")},
       .listed = {{"sandbox"}, {"action"}, {"name", "Use lowercase letters, digits and dashes."}}},
      short_tool("sandbox_diff", "See what changed",
                 "List the files that changed since a sandbox was forked or created. It skips what "
                 "git ignores.",
                 {{"sandbox"},
                  {"against", "Compare with this checkpoint or sandbox instead."},
                  {"path"},
                  {"patch", "Also give a unified patch."}}),
      short_tool("sandbox_share", "Share a port",
                 "Put an HTTP server in a sandbox on a URL, for a person to open. It is public "
                 "unless you say otherwise.",
                 {{"sandbox"}, {"port"}, {"access"}, {"close", "End the share."}}),
      short_tool("sandbox_link", "Link a file",
                 "Make a link to a file in the workspace, to hand to a person.",
                 {{"sandbox"},
                  {"path"},
                  {"ttl_seconds", "The default is an hour."},
                  {"keep", "Link a copy that outlives the sandbox."}}),
      short_tool("sandbox_logs", "Follow the set-up",
                 "Read what a sandbox's hooks and services have printed, and whether it is ready.",
                 {{"sandbox"}, {"since", "Pass the last next_since."}}),
      short_tool("sandbox_stop", "Stop a sandbox",
                 "Hibernate a sandbox with its files and processes. It refuses work until it is "
                 "started.",
                 {{"sandbox"}, {"memory", "Pass false to end its processes."}}),
      short_tool("sandbox_start", "Start a sandbox", "Start a stopped sandbox where it left off.",
                 {{"sandbox"}}),
      short_tool(
          "sandbox_hold", "Keep a sandbox awake",
          "Keep a sandbox from sleeping, such as while a job waits for a timer or the network.",
          {{"sandbox"}, {"seconds", "Pass 0 to release it."}, {"reason"}}),
      short_tool("sandbox_delete", "Delete a sandbox",
                 "Delete a sandbox with its files and checkpoints, for good. Its forks live on.",
                 {{"sandbox"}}),
  };
}

}  // namespace

Toolset sandbox_toolset() {
  Toolset toolset{sandbox_instructions};
  for (const auto& group : {creation_tools(), running_tools(), file_tools(), state_tools()})
    toolset.tools.insert(toolset.tools.end(), group.begin(), group.end());
  return toolset;
}

}  // namespace paddock::mcp
