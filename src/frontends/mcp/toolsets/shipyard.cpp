// Shipyard Neo's tools, with its names, defaults, limits and labels.

#include <fmt/core.h>

#include <filesystem>

#include "frontends/mcp/toolsets/prose.h"
#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {
namespace {

constexpr std::size_t step_characters = 500;

std::string words_in(const json::value& object, std::string_view key) {
  std::string words;
  for (const auto& word : items_in(object, key))
    words.append(words.empty() ? "" : ", ").append(string_of(word));
  return words;
}

std::string profiles(const json::value& list, const json::value& /*asked*/) {
  std::string all =
      fmt::format("**Available Profiles** ({})\n\n", items_in(list, "profiles").size());
  for (const auto& one : items_in(list, "profiles")) {
    all += fmt::format(
        "- **{}**: {} capabilities=[{}], idle_timeout={}s\n  - one container, of the image {}: "
        "{}\n",
        text(one, "name"), text(one, "description"), words_in(one, "capabilities"),
        text(one, "idle_timeout_seconds"), text(one, "image"), text(one, "resources"));
  }
  return all;
}

std::string created(const json::value& view, const json::value& asked) {
  const std::string ttl = text(asked, "ttl").empty() ? "3600" : text(asked, "ttl");
  return fmt::format(
      "Sandbox created.\n\n**Sandbox ID:** `{}`\n**Profile:** {}\n**Status:** "
      "{}\n**Capabilities:** {}\n**TTL:** {}\n{}",
      text(view, "id"), text(view, "profile"), text(view, "status"), words_in(view, "capabilities"),
      ttl == "0" ? "no expiry" : ttl + " seconds", line("\n", text(view, "note")));
}

std::string deleted(const json::value& view, const json::value& /*asked*/) {
  return fmt::format("Sandbox `{}` deleted.", text(view, "id"));
}

std::string block(std::string_view label, const std::string& content) {
  return content.empty() ? "" : fmt::format("\n{}:\n{}", label, fenced(content));
}

std::string closing(const json::value& result) {
  return "\n" + labelled(result, "execution_id execution_time_ms=duration_ms") +
         line("trace_ref: ", text(result, "trace_ref")) + line("note: ", text(result, "note")) +
         (member(result, "truncated") == true
              ? "note: The middle of the output was dropped before it was counted.\n"
              : "");
}

std::string echo(const json::value& asked, const char* name) {
  return text(asked, "include_code") == "true" ? block(name, text(asked, name)) : "";
}

std::string python(const json::value& result, const json::value& asked) {
  std::string output = text(result, "stdout");
  for (const char* name : {"stderr", "result"}) {
    if (!text(result, name).empty())
      output.append(output.empty() || output.ends_with('\n') ? "" : "\n")
          .append(text(result, name));
  }
  const bool failed = !text(result, "error").empty() || member(result, "timed_out") == true;
  return (failed
              ? "**Execution failed**\n\n" + fenced(text(result, "error")) + block("output", output)
              : "**Execution successful**\n\n" + fenced(output)) +
         closing(result) + echo(asked, "code");
}

std::string ended(std::string_view what, const json::value& step, const json::value& result) {
  return fmt::format(
      "**{} {}** (exit code: {})\n\n{}{}{}{}", what,
      member(step, "exit_code") == 0 ? "successful" : "failed", text(step, "exit_code"),
      fenced(text(step, "stdout")), block("stderr", text(step, "stderr")),
      member(result, "timed_out") == true ? "\nCommand timed out\n" : "", closing(result));
}

std::string shell(const json::value& result, const json::value& asked) {
  return ended("Command", result, result) + echo(asked, "command");
}

std::string browser(const json::value& result, const json::value& /*asked*/) {
  return ended("Browser command", items_in(result, "steps").at(0), result);
}

std::string batch(const json::value& result, const json::value& asked) {
  const json::array steps = items_in(result, "steps");
  std::string all = fmt::format("**Batch execution {}** ({}/{} steps, {}ms)\n{}",
                                member(result, "success") == true ? "completed" : "failed",
                                steps.size(), strings_in(asked, "commands").size(),
                                text(result, "duration_ms"), closing(result));
  if (member(result, "timed_out") == true) all += "\nCommand timed out\n";
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const json::value& step = steps[index];
    all += fmt::format("\nStep {}: `{}` (exit={}, {}ms)\n", index,
                       one_line(text(step, "command"), 300), text(step, "exit_code"),
                       text(step, "duration_ms"));
    for (const char* name : {"stdout", "stderr"})
      all +=
          line(std::string("  ") + name + ": ", head_of(trim(text(step, name)), step_characters));
  }
  return all;
}

std::string file_read(const json::value& file, const json::value& asked) {
  const std::string heading = "**File: " + text(asked, "path") + "**\n\n";
  if (!text(file, "mime_type").empty())
    return heading + "A picture of " + text(file, "size") + " bytes.";
  return heading + (member(file, "size") == 0 ? "```\n```\n" : fenced(text(file, "stdout"))) +
         (member(file, "truncated") == true
              ? "Only its first 256 KiB were counted. It has " + text(file, "size") + " bytes.\n"
              : "");
}

std::string file_written(const json::value& file, const json::value& asked) {
  return fmt::format("File `{}` written ({} bytes).", text(asked, "path"), text(file, "size"));
}

std::string file_deleted(const json::value& /*file*/, const json::value& asked) {
  return fmt::format("`{}` deleted.", text(asked, "path"));
}

std::string files_listed(const json::value& folder, const json::value& asked) {
  std::string rows;
  for (const auto& entry : items_in(folder, "entries")) {
    rows += one_line(text(entry, "name"), 4096) +
            (text(entry, "type") == "directory" ? "/\n" : " (" + text(entry, "size") + " bytes)\n");
  }
  return fmt::format("**Directory: {}**\n\n{}{}",
                     text(asked, "path").empty() ? "." : text(asked, "path"),
                     rows.empty() ? "(empty)" : head_of(rows),
                     member(folder, "truncated") == true ? "\nThere are more." : "");
}

std::string transferred(const json::value& view, const json::value& /*asked*/) {
  if (!text(view, "curl").empty()) return text(view, "note") + "\n\n" + fenced(text(view, "curl"));
  return fmt::format("File copied.\n\n**Local:** `{}`\n**Sandbox:** `{}`\n**Size:** {} bytes\n{}",
                     text(view, "local_path"), text(view, "path"), text(view, "bytes"),
                     line("", text(view, "note")));
}

Result<json::value> in_workspace(const json::value& path) {
  const std::string place =
      (std::filesystem::path("/workspace") / string_of(path) / "").lexically_normal();
  if (place.starts_with("/workspace/") && !string_of(path).starts_with('~')) return path;
  return Error{Code::invalid_argument, quote(string_of(path)) + " is outside the workspace",
               "Give a path relative to /workspace, or use execute_shell."};
}

Result<json::value> as_list(const json::value& command) { return json::array(1, command); }

}  // namespace

Tool shipyard_tool(std::string_view name, std::string_view title, std::string_view description,
                   std::string_view operation, std::vector<Parameter> offered, Wording wording,
                   json::object fixed) {
  Tool tool = worded_tool(name, title, description, operation, std::move(offered),
                          std::move(wording), std::move(fixed));
  tool.error_wording = &shipyard_error;
  tool.cuts_texts = true;
  return tool;
}

Toolset shipyard_toolset() {
  const Parameter id{.name = "sandbox_id", .of = "sandbox"};
  const Parameter path{
      .name = "path", .help = "Relative to where commands run.", .convert = &in_workspace};
  const Parameter timeout{
      .name = "timeout", .of = "timeout_seconds", .help = "In seconds. Default 30.", .most = 300};
  const Parameter include_code{.name = "include_code",
                               .help = "Repeat the code in the answer.",
                               .own_type = &field_type<bool>};
  const json::object thirty_seconds{{"timeout_seconds", 30}};
  const auto sandbox_path = [](bool required) {
    return Parameter{.name = "sandbox_path",
                     .of = "path",
                     .help = "Relative to where commands run.",
                     .required = required,
                     .convert = &in_workspace};
  };
  Toolset toolset{
      "Call list_profiles, then create_sandbox, and pass its sandbox_id to the other tools; delete "
      "it when you are done. Paths are relative to "
      "/workspace, which Python, the shell and the browser share. Python keeps its variables from "
      "call to call. For the browser use the profile "
      "browser-python: open a page, take `snapshot -i`, act on its refs, and take a new snapshot "
      "after the page changes.",
      {
          shipyard_tool("list_profiles", "List profiles",
                        "List the kinds of sandbox, with what each can do.", "sandbox_list", {},
                        &profiles, {{"limit", 1}}),
          shipyard_tool("create_sandbox", "Create a sandbox",
                        "Create a sandbox, and get its sandbox_id.", "sandbox_create",
                        {{.name = "profile", .help = "Default python-default."},
                         {.name = "ttl",
                          .of = "ttl_seconds",
                          .help = "Seconds until it is deleted; 0 for never. Default 3600."}},
                        &created, {{"profile", "python-default"}, {"ttl_seconds", 3600}}),
          shipyard_tool("delete_sandbox", "Delete a sandbox",
                        "Delete a sandbox with its files. Its history stays.", "sandbox_delete",
                        {id}, &deleted),
          shipyard_tool("execute_python", "Run Python",
                        "Run Python in IPython. Variables persist from call to call, and plots are "
                        "shown to you.",
                        "sandbox_python",
                        {id, {"code"}, timeout, include_code, {"description"}, {"tags"}}, &python,
                        thirty_seconds),
          shipyard_tool(
              "execute_shell", "Run a command", "Run a command in a new `bash -lc`.",
              "sandbox_exec",
              {id, {"command"}, {"cwd"}, timeout, include_code, {"description"}, {"tags"}}, &shell,
              thirty_seconds),
          shipyard_tool("read_file", "Read a file", "Read a text file, or see a picture.",
                        "sandbox_read_file", {id, path}, &file_read),
          shipyard_tool("write_file", "Write a file", "Write a text file, making its folders.",
                        "sandbox_write_file", {id, path, {"content"}}, &file_written),
          shipyard_tool("list_files", "List files", "List a folder, by default the workspace.",
                        "sandbox_list_files", {id, path}, &files_listed),
          shipyard_tool("delete_file", "Delete a file",
                        "Delete a file, or a folder with all that is in it.", "file_delete",
                        {id, path}, &file_deleted),
          shipyard_tool("upload_file", "Copy a file in",
                        "Copy a file of any kind and size from your machine into the sandbox. By "
                        "default it keeps its name.",
                        "sandbox_upload", {id, {"local_path"}, sandbox_path(false)}, &transferred),
          shipyard_tool(
              "download_file", "Copy a file out",
              "Copy a file of any kind and size from the sandbox to your machine.",
              "sandbox_download",
              {id,
               sandbox_path(true),
               {.name = "local_path", .help = "Default: its name, in the working folder."}},
              &transferred, {{"local_path", "."}}),
          shipyard_tool("execute_browser", "Run a browser command",
                        "Run one agent-browser command, such as `open URL`, `snapshot -i`, `click "
                        "@e1`, `fill @e2 \"text\"` or `screenshot page.png`. No shell reads it.",
                        "sandbox_browser",
                        {id,
                         {.name = "cmd",
                          .of = "commands",
                          .help = "The command.",
                          .own_type = &field_type<std::string>,
                          .convert = &as_list},
                         timeout,
                         {"description"},
                         {"tags"},
                         {"learn"},
                         {"include_trace"}},
                        &browser, thirty_seconds),
          shipyard_tool(
              "execute_browser_batch", "Run browser commands",
              "Run agent-browser commands in order, when no step depends on what the page shows.",
              "sandbox_browser",
              {id,
               {"commands"},
               {.name = "timeout", .of = "timeout_seconds", .most = 600},
               {"stop_on_error"},
               {"description"},
               {"tags"},
               {"learn"},
               {"include_trace"}},
              &batch, {{"batch", true}}),
      }};
  Toolset skills = skills_toolset();
  toolset.instructions += " " + skills.instructions;
  toolset.tools.insert(toolset.tools.end(), skills.tools.begin(), skills.tools.end());
  return toolset;
}

}  // namespace paddock::mcp
