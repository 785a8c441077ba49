// Thirteen tools that answer in prose.

#include <fmt/core.h>

#include "frontends/mcp/toolsets/prose.h"
#include "frontends/mcp/toolsets/toolsets.h"

namespace paddock::mcp {
namespace {

constexpr std::size_t kept_characters = 8000;

std::string workspace_line(const json::value& view) {
  const std::string problem = text(view, "problem");
  return fmt::format("workspace: {}{}{}\n", text(view, "workspace"), problem.empty() ? "" : ": ",
                     problem);
}

std::string env_created(const json::value& view, const json::value& /*asked*/) {
  const std::string name = text(view, "name");
  return fmt::format(
      "Created {} ({}), size {}: {}.\n{}\n{}{}{}These run where the paddock command is signed in "
      "to this gateway.\nssh: {}\nmount: {}",
      name, text(view, "id"), text(view, "size"), text(view, "resources"),
      text(view, "persistence"), line("", text(view, "note")), workspace_line(view),
      text(view, "workspace") == "ready"
          ? ""
          : "It is still setting itself up. Call env_logs for " + name + " until that has ended.\n",
      text(view, "ssh_command"), text(view, "mount_command"));
}

std::string row(const json::value& view) {
  std::string services;
  for (const auto& service : items_in(view, "services")) {
    const std::string port = text(service, "port");
    services += fmt::format("{}{}{}", services.empty() ? "" : ", ", text(service, "name"),
                            port.empty() ? "" : " (port " + port + ")");
  }
  const json::value& hold = member(view, "hold");
  return fmt::format(
      "{} ({}): {}; backend {}; size {}; region {}; idle {} s; profile {}\n  {}\n  {}  services: "
      "{}\n  hold: {}\n{}",
      text(view, "name"), text(view, "id"), text(view, "status"), text(view, "host"),
      text(view, "size"), text(view, "region"), text(view, "idle_seconds"), text(view, "profile"),
      text(view, "persistence"), workspace_line(view), services.empty() ? "none" : services,
      hold.is_null() ? "none"
                     : fmt::format("until {}, for: {}", text(hold, "expires_at"),
                                   one_line(text(hold, "reason"), 500)),
      line("  ", text(view, "note")));
}

std::string listed(const json::value& list, const json::value& /*asked*/) {
  std::string rows;
  for (const auto& view : items_in(list, "sandboxes")) rows += row(view);
  if (!member(list, "next_cursor").is_null()) rows += "These are only the oldest 1,000.\n";
  std::string profiles;
  for (const auto& profile : items_in(list, "profiles"))
    profiles += (profiles.empty() ? "" : ", ") + text(profile, "name");
  return (rows.empty() ? "There are no environments.\n" : rows) + "Profiles: " + profiles;
}

std::string logged(const json::value& log, const json::value& /*asked*/) {
  std::string output = text(log, "output");
  if (!output.empty() && !output.ends_with('\n')) output += '\n';
  return fmt::format(
      "{}{}{}{}{}next since: {}", output, line("", text(log, "note")), workspace_line(log),
      text(log, "workspace") == "failed"
          ? "The machine itself works: look around with env_exec and host set to true.\n"
          : "",
      member(log, "more") == true ? "There is more output already.\n" : "",
      text(log, "next_since"));
}

std::string stream_end(const json::value& result, const char* name) {
  const std::string all = text(result, name);
  std::size_t start = all.size();
  for (std::size_t count = 0; start > 0 && count < kept_characters;)
    count += (static_cast<unsigned char>(all[--start]) & 0xc0U) == 0x80 ? 0 : 1;
  if (all.empty()) return fmt::format("{}: (empty)\n", name);
  return fmt::format("{}{}:\n{}{}", name,
                     start > 0 ? " (truncated to the last 8000 characters)" : "", all.substr(start),
                     all.ends_with('\n') ? "" : "\n");
}

std::string executed(const json::value& result, const json::value& /*asked*/) {
  return fmt::format("exit code: {}{}\n{}{}{}", text(result, "exit_code"),
                     member(result, "timed_out") == true ? " (it timed out, and was killed)" : "",
                     stream_end(result, "stdout"), stream_end(result, "stderr"),
                     line("note: ", text(result, "note")));
}

std::string slept(const json::value& view, const json::value& /*asked*/) {
  return fmt::format(
      "{} is {}. {} The next env_exec wakes it{}.", text(view, "name"), text(view, "status"),
      member(view, "memory") == true ? "Its whole disk, its processes and their memory were kept."
                                     : "Its whole disk was kept, and its processes ended.",
      text(view, "status") == "sleeping" ? ", and so does ssh, a share or a link" : "");
}

std::string destroyed(const json::value& view, const json::value& /*asked*/) {
  return fmt::format("Destroyed {} with its storage, keys, shares and links.", text(view, "name"));
}

std::string held(const json::value& hold, const json::value& /*asked*/) {
  if (member(hold, "held") != true)
    return text(hold, "sandbox") + " is released, and sleeps again when it is idle.";
  return fmt::format("{} is held awake until {}, for: {}", text(hold, "sandbox"),
                     text(hold, "expires_at"), text(hold, "reason"));
}

std::string minted(const json::value& token, const json::value& /*asked*/) {
  return fmt::format("{}\n\nAn ID token for the subject {}, from the issuer {}. It expires at {}.",
                     text(token, "token"), text(token, "subject"), text(token, "issuer"),
                     text(token, "expires_at"));
}

std::string shared(const json::value& share, const json::value& /*asked*/) {
  if (member(share, "closed").is_null())
    return fmt::format(
        "Port {} is public at {}\nAnyone with that URL can open it, until env_unshare.",
        text(share, "port"), text(share, "url"));
  return fmt::format(fmt::runtime(member(share, "closed") == true
                                      ? "Port {} is no longer shared. Its URL answers 404."
                                      : "Port {} was not shared."),
                     text(share, "port"));
}

std::string linked(const json::value& link, const json::value& /*asked*/) {
  if (member(link, "revoked") == true)
    return "Every link made so far is revoked. New ones work, and shared ports are untouched.";
  return fmt::format("{}\nAnyone who holds this link can read the file until {}.",
                     text(link, "url"), text(link, "expires_at"));
}

constexpr auto instructions =
    "1. Work in /work. It is the environment's own storage, and what mounts and links serve. "
    "env_create and env_list say what else survives.\n"
    "2. Each env_exec is a new `bash -lc`. Only files carry over, not the folder, variables or a "
    "virtualenv, so chain steps with && or use absolute paths.\n"
    "3. env_create returns a real ssh command with a key for that environment alone. If you have a "
    "shell, use it for terminals, copying files, forwarding ports and long output.\n"
    "4. Environments are disposable. If one is stuck, destroy it and create another: that is "
    "quicker than debugging.\n"
    "5. Whether an idle environment sleeps depends on its backend and profile, and the answers say "
    "so. One that sleeps wakes at the next use; one that does not runs until you destroy it. Call "
    "env_hold before long unattended work.";

}  // namespace

Toolset env_toolset() {
  const Parameter env{.name = "env", .of = "sandbox", .alias = "name"};
  const Parameter name{.name = "name", .of = "sandbox", .alias = "env"};
  const auto must = [](std::string_view parameter) {
    return Parameter{.name = parameter, .required = true};
  };
  Toolset toolset{
      instructions,
      {
          worded_tool("env_create", "Create an environment",
                      "Create a disposable Linux environment, with root and network access. Fails "
                      "if the name is taken. A profile supplies the image, the size and "
                      "the set-up, and your arguments win over it. Its set-up goes on after this "
                      "returns: follow it with env_logs before you work. The answer says "
                      "what survives and whether it sleeps, and has ssh and mount commands. No "
                      "port is public unless you share it.",
                      "sandbox_create",
                      {{.name = "name", .alias = "env"},
                       {"profile"},
                       {"image"},
                       {"size"},
                       {"disk_gb"},
                       {"services"},
                       {"idle_timeout_seconds"}},
                      &env_created),
          worded_tool("env_list", "List environments",
                      "List every environment: its state, backend, size, region, idle time, "
                      "profile, set-up, services and hold, what it keeps and whether it sleeps.",
                      "sandbox_list", {}, &listed),
          worded_tool(
              "env_logs", "Follow the set-up",
              "Read what an environment's hooks and services have printed in this boot, and "
              "whether it is creating, starting, ready or failed. "
              "Each answer ends with `next since: N`: pass that as since to get only what is new.",
              "sandbox_logs", {env, {"since"}}, &logged),
          worded_tool("env_exec", "Run a command",
                      "Run a command in a new `bash -lc`, in /work or where the profile says, "
                      "waking the environment if needed. Gives the exit code and the last 8000 "
                      "characters of each stream. For longer work call env_hold, start it with "
                      "nohup and &, and poll its log.",
                      "sandbox_exec",
                      {env,
                       {"command"},
                       {.name = "timeout_seconds", .help = "Then it is killed. Default 600."},
                       {"host"}},
                      &executed, {{"start", true}, {"default_cwd", "/work"}}),
          worded_tool("env_sleep", "Put to sleep",
                      "Put an environment to sleep now. Any use wakes it, and the answer says what "
                      "was kept.",
                      "sandbox_sleep", {env}, &slept),
          worded_tool("env_destroy", "Destroy an environment",
                      "Delete an environment for good, with /work, its keys, shares and links.",
                      "sandbox_delete", {env}, &destroyed),
          worded_tool("env_hold", "Keep awake",
                      "Keep an environment from sleeping for a limited time, such as while a "
                      "background job runs. env_list shows the reason.",
                      "sandbox_hold", {env, {"seconds"}, must("reason")}, &held),
          worded_tool("env_release", "End a hold",
                      "End a hold early, so that the environment may sleep again.", "sandbox_hold",
                      {env}, &held, {{"seconds", 0}}),
          worded_tool("env_token", "Mint an ID token",
                      "Mint a short-lived OIDC ID token that proves the environment's identity to "
                      "one audience.",
                      "sandbox_token", {env, {"audience"}, {"ttl_seconds"}}, &minted),
          worded_tool(
              "env_share", "Share a port",
              "Put an HTTP server in an environment on a public, unguessable URL. A request wakes "
              "the environment. Declare the server as a service, so that it is always there.",
              "sandbox_share", {name, {"port"}}, &shared, {{"access", "public"}}),
          worded_tool("env_unshare", "Stop sharing a port",
                      "End a share at once, for everyone. The server itself runs on.",
                      "sandbox_share", {name, {"port"}}, &shared, {{"close", true}}),
          worded_tool(
              "env_link", "Link a file",
              "Make a link to one file in /work, to send to a person: better than pasting it. "
              "Whoever holds it can read the file until it expires, after an hour by default.",
              "sandbox_link", {name, must("path"), {"ttl_seconds"}}, &linked),
          worded_tool("env_revoke_links", "Revoke all links",
                      "End every file link of an environment at once. Later links work, and shares "
                      "are untouched.",
                      "sandbox_link", {name}, &linked, {{"revoke", true}}),
      }};
  for (Tool& tool : toolset.tools)
    tool.cuts_texts = tool.name == "env_exec" || tool.name == "env_list";
  return toolset;
}

}  // namespace paddock::mcp
