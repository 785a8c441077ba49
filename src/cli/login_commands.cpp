#include "base/files.h"
#include "base/ids.h"
#include "cli/connect.h"
#include "cli/loopback.h"
#include "cli/subcommand.h"
#include "cli/table.h"
#include "egress/oauth.h"
#include "os/state_folder.h"

namespace paddock::cli {
namespace {

Task<Result<Login>> by_browser(ParsedArgs args, std::string url) {
  const auto client = make_client(args, {url});
  if (!client) co_return client.error();
  if (const auto offered = co_await (*client)->exchange({"GET", "/auth"}); !offered) {
    if (offered.error().code != Code::not_found) co_return offered.error();
    co_return Error{
        Code::invalid_argument,
        "no key came on standard input, and the gateway has no sign-in by browser",
        "Pipe one in: `sudo cat " + StateFolder(args.state_dir).token() + " | paddock login`."};
  }
  const auto loopback = Loopback::listen(args);
  if (!loopback) co_return loopback.error();
  const std::string verifier = random_text(64);
  const Url start = Url{Origin::parse(url).value_or(Origin{}), "/auth/login"}.with(
      {{"port", std::to_string(loopback->port())},
       {"challenge", oauth::pkce_challenge(verifier)},
       {"workspace", args.text("workspace")}});
  const auto back = co_await loopback->visit(start.text());
  if (!back) co_return back.error();
  if (back->parameter("code").empty())
    co_return Error{Code::denied, one_line(back->parameter("error"), 1000), {}};
  const http::Request redemption{
      "POST",
      "/auth/key",
      {},
      to_text({{"code", back->parameter("code")}, {"verifier", verifier}})};
  const auto key = co_await (*client)->exchange(redemption);
  if (!key) co_return key.error();
  co_return Login{url, cell(*key, "key"), cell(*key, "id")};
}

Task<Result<int>> login(ParsedArgs args) {
  const StateFolder state(args.state_dir);
  std::string url = args.has("url") ? args.text("url") : environment_variable("PADDOCK_URL");
  if (url.empty()) url = trim(read_file(state.url()).value_or("http://127.0.0.1:7723"));

  // Never from an argument, which other users can read, nor typed, where it would show.
  const std::string input =
      ::isatty(STDIN_FILENO) == 0 ? read_up_to(STDIN_FILENO, 4096, "").value_or("") : "";
  Result<Login> wanted = Login{url, std::string(trim(input))};
  if (wanted->token.empty()) wanted = co_await by_browser(args, url);
  const auto client = wanted ? make_client(args, *wanted) : wanted.error();
  if (!client) co_return client.error();
  const auto who = co_await call(*client, "workspace_list", {});
  if (!who) co_return who.error();
  CO_RETURN_IF_ERROR(save_login(*wanted));
  co_return show(
      args,
      json::object{
          {"url", url}, {"workspace", cell(*who, "workspace")}, {"person", cell(*who, "person")}},
      "Signed in to " + url + " as " + cell(*who, "person") + ", in the workspace " +
          cell(*who, "workspace") + ".");
}

Task<Result<int>> logout(ParsedArgs args) {
  const Login saved = load_login().value_or(Login{});
  if (const auto client = make_client(args, saved); client && !saved.key_id.empty()) {
    const json::object arguments{{"id", saved.key_id}};
    const auto revoked = co_await call(*client, "key_revoke", arguments);
    if (!revoked && revoked.error().code != Code::unauthenticated)
      remark("the key " + saved.key_id + " was not revoked: " + revoked.error().cause);
  }
  CO_RETURN_IF_ERROR(remove_login());
  co_return show(args, json::object(), "Signed out.");
}

}  // namespace

std::vector<Subcommand> login_commands() {
  return {
      {"login",
       "Sign in with a browser, or save an API key that is piped in",
       "paddock login --url https://paddock.example.com\nsudo cat /var/lib/paddock/admin.token | "
       "paddock login",
       {{"--url", "The gateway (default: $PADDOCK_URL or the local one)"},
        {"-w,--workspace", "If you are in several"},
        {"--port", "Where the browser comes back to"}},
       &login},
      {"logout", "Forget the saved key", "paddock logout", {}, &logout},
  };
}

}  // namespace paddock::cli
