#include <fmt/format.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/connect.h"
#include "cli/loopback.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> add_connection(ParsedArgs args) {
  json::object arguments = given(args, {"name", "url", "transport", "profile", "auth", "header",
                                        "secret", "credentials", "client-id", "scope"});
  arguments["tools"] = all_given(args, "tool");
  arguments["secrets"] = all_given(args, "lease");
  if (!args.command.empty())
    arguments["command"] = args.command.size() == 1 ? args.command[0] : shell_line(args.command);
  const auto reply = co_await call_once(args, "connection_put", arguments);
  if (!reply) co_return reply.error();
  if (cell(*reply, "auth") == "browser-oauth" ||
      (cell(*reply, "auth") != "none" && !args.has("secret")))
    remark("next: paddock connection login " + args.text("name"));
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<int>> list_connections(ParsedArgs args) {
  return print_list(std::move(args), "connection_list", {}, "connections",
                    "name transport auth signed_in url command tools");
}

// Never from an argument, which other users can read.
Result<std::string> token_in(const ParsedArgs& args) {
  std::optional<std::string> token;
  if (args.has("env")) {
    token = environment_variable(args.text("env").c_str());
  } else if (!args.command.empty()) {
    token = output_of(
        {.argv = {"sh", "-c", shell_line(args.command)}, .environment = current_environment()},
        20'000);
  } else if (::isatty(STDIN_FILENO) == 0) {
    token = read_up_to(STDIN_FILENO, 20'000, "the token").value_or("");
  }
  if (token && !trim(*token).empty()) return std::string(trim(*token));
  return Error{
      Code::invalid_argument, "no token came",
      "Pipe it in, name its variable with --env, or give a command that prints it after --."};
}

Task<Result<json::value>> by_oauth(ClientPtr client, ParsedArgs args) {
  json::object arguments = given(args, {"name"});
  const auto loopback = Loopback::listen(args);
  if (!loopback) co_return loopback.error();
  json::object wanted = arguments;
  if (!args.has("device"))
    wanted["redirect_uri"] = fmt::format("http://127.0.0.1:{}/callback", loopback->port());
  const auto start = co_await call(client, "connection_login", wanted);
  if (!start) co_return start;
  if (args.has("device")) {
    std::ignore =
        write_all(STDERR_FILENO, fmt::format("To sign in, open this and confirm the code {}:\n{}\n",
                                             cell(*start, "user_code"), cell(*start, "url")));
    arguments["state"] = cell(*start, "state");
  } else {
    const auto back = co_await loopback->visit(cell(*start, "url"));
    if (!back) co_return back.error();
    for (const char* name : {"state", "code", "iss", "error"})
      arguments[name] = back->parameter(name);
  }
  co_return co_await call(client, "connection_login_finish", arguments);
}

Task<Result<int>> log_in_connection(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  auto reply = co_await call(*client, "connection_list", {});
  if (!reply) co_return reply.error();
  std::string auth = "none";
  for (const auto& one : items_in(*reply, "connections")) {
    if (cell(one, "name") == args.text("name")) auth = cell(one, "auth");
  }
  if (auth == "browser-oauth") {
    reply = co_await by_oauth(*client, args);
  } else {
    const auto token = auth == "none" ? "" : token_in(args);
    if (!token) co_return token.error();
    const json::object arguments{{"name", args.text("name")}, {"token", *token}};
    reply = co_await call(*client, "connection_login", arguments);
  }
  if (!reply) co_return reply.error();
  co_return show(args, given(args, {"name"}), "Signed in to " + args.text("name") + ".");
}

Task<Result<int>> log_out_connection(ParsedArgs args) {
  const auto reply = co_await call_once(args, "connection_logout", given(args, {"name"}));
  if (!reply) co_return reply.error();
  co_return show(args, given(args, {"name"}), "Signed out of " + args.text("name") + ".");
}

Task<Result<int>> test_connection(ParsedArgs args) {
  const auto reply = co_await call_once(args, "connection_test", given(args, {"name"}));
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{
      {fmt::format("It speaks MCP {}, and agents get {} tools.", cell(*reply, "version"),
                   items_in(*reply, "tools").size())}};
  for (const auto& tool : items_in(*reply, "tools")) rows.push_back({std::string(string_of(tool))});
  co_return show(args, *reply, rows);
}

Task<Result<int>> remove_connection(ParsedArgs args) {
  return for_each(std::move(args), "name", "connection_delete");
}

}  // namespace

std::vector<Subcommand> connection_commands() {
  const Option name{"name", "The connection"};
  return {
      {"connection add,set",
       "Connect an MCP server, or replace its connection",
       "paddock connection add linear\npaddock connection add wiki --url "
       "https://wiki.example.com/mcp --auth env-bearer\npaddock connection add notes -- npx -y "
       "some-mcp-server",
       {{"name", "Alone, a server of the catalogue"},
        {"--url", "For http and sse"},
        {"--transport", "http, sse or stdio"},
        {"--auth", "none, browser-oauth, cli-session, env-bearer, custom-header or github-token"},
        {"--header", "For custom-header: its name"},
        {"--secret", "A secret to send in place of a login, or the OAuth client's secret"},
        {"--credentials", "Whose the login is: workspace or person"},
        {"--client-id", "An OAuth client that is already registered"},
        {"--scope", "OAuth scopes, with spaces"},
        many("--tool", "Allow only these"),
        {"--profile", "For a command: its sandbox's profile"},
        many("-s,--lease", "For a command: a secret, as NAME or NAME:MODE")},
       &add_connection,
       Rest::not_run},
      {"connection login",
       "Sign in to a connection",
       "paddock connection login linear\npaddock connection login wiki --env WIKI_TOKEN\npaddock "
       "connection login github -- gh auth token",
       {name,
        flag("--device", "With a device code, and a browser on any machine"),
        {"--port", "Where the browser comes back to"},
        {"--env", "The variable that holds the token"}},
       &log_in_connection,
       Rest::not_run},
      {"connection logout",
       "Remove a connection's login",
       "paddock connection logout linear",
       {name},
       &log_out_connection},
      {"connection test",
       "Connect, and list the tools",
       "paddock connection test linear",
       {name},
       &test_connection},
      {"connection ls,list", "List connections", "paddock connection ls", {}, &list_connections},
      {"connection rm,delete",
       "Remove connections, at once",
       "paddock connection rm linear",
       {many("name", "Their names")},
       &remove_connection},
  };
}

}  // namespace paddock::cli
