#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> list_shares(ParsedArgs args) {
  const auto sandbox = co_await call_once(args, "sandbox_get", given(args, {"sandbox"}));
  if (!sandbox) co_return sandbox.error();
  std::vector<Strings> rows{{"PORT", "ACCESS", "URL"}};
  for (const auto& one : items_in(*sandbox, "shares"))
    rows.push_back({cell(one, "port"), cell(one, "access"), cell(one, "url")});
  co_return show(args, json::object{{"shares", items_in(*sandbox, "shares")}}, rows);
}

Task<Result<int>> share(ParsedArgs args) {
  if (!args.has("port") && !args.has("close")) co_return co_await list_shares(args);
  json::object arguments = given(args, {"sandbox", "port"});
  if (args.has("public")) arguments["access"] = "public";
  if (args.has("private")) arguments["access"] = "private";
  arguments["close"] = args.has("close");
  const auto reply = co_await call_once(args, "sandbox_share", arguments);
  if (!reply) co_return reply.error();
  if (args.has("close"))
    co_return show(args, *reply,
                   member(*reply, "closed") == true ? "Closed." : "That port was not shared.");
  if (!cell(*reply, "sign_in_url").empty() && !args.json)
    remark("to sign a browser in, open " + cell(*reply, "sign_in_url"));
  co_return show(args, *reply, cell(*reply, "url"));
}

Task<Result<int>> link(ParsedArgs args) {
  json::object arguments = given(args, {"sandbox", "path"});
  arguments["keep"] = args.has("keep");
  arguments["revoke"] = args.has("revoke");
  const auto timed = with_ttl(args, std::move(arguments));
  if (!timed) co_return timed.error();
  const auto reply = co_await call_once(args, "sandbox_link", *timed);
  if (!reply) co_return reply.error();
  co_return show(args, *reply, args.has("revoke") ? "Revoked." : cell(*reply, "url"));
}

}  // namespace

std::vector<Subcommand> sharing_commands() {
  return {
      {"share",
       "Put a sandbox's port on a URL",
       "paddock share demo 5173\npaddock share demo 5173 --close",
       {sandbox_option,
        {"[port]", "Without one, its shares are listed"},
        flag("--private", "Ask for a key or a sign-in"),
        flag("--public", "Make a private share public"),
        flag("--close", "End the share")},
       &share},
      {"link",
       "Make a link to a file in a sandbox's workspace",
       "paddock link demo report.html --ttl 1d",
       {sandbox_option,
        {"[path]", "The file"},
        {"--ttl", "How long the link works (default: 1h)"},
        flag("--keep", "Link a copy, which outlives the sandbox"),
        flag("--revoke", "End all the sandbox's links instead")},
       &link},
  };
}

}  // namespace paddock::cli
