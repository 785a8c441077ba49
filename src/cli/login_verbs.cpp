#include "base/files.h"
#include "base/ids.h"
#include "cli/connect.h"
#include "cli/loopback.h"
#include "cli/table.h"
#include "cli/verb.h"
#include "egress/oauth.h"
#include "gateway/state_folder.h"

namespace paddock::cli {
namespace {

Task<Result<Login>> by_browser(Typed typed, std::string url) {
  const auto client = make_client(typed, {url});
  if (!client) co_return client.error();
  if (const auto offered = co_await (*client)->exchange({"GET", "/auth"}); !offered) {
    if (offered.error().code != Code::not_found) co_return offered.error();
    co_return Error{
        Code::invalid_argument,
        "no key came on standard input, and the gateway has no sign-in by browser",
        "Pipe one in: `sudo cat " + StateFolder(typed.state_dir).token() + " | paddock login`."};
  }
  const auto loopback = Loopback::listen(typed);
  if (!loopback) co_return loopback.error();
  const std::string verifier = random_text(64);
  const Url start = Url{Origin::parse(url).value_or(Origin{}), "/auth/login"}.with(
      {{"port", std::to_string(loopback->port())},
       {"challenge", oauth::pkce_challenge(verifier)},
       {"workspace", typed.text("workspace")}});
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

Task<Result<int>> login(Typed typed) {
  const StateFolder state(typed.state_dir);
  std::string url = typed.has("url") ? typed.text("url") : environment_variable("PADDOCK_URL");
  if (url.empty()) url = trim(read_file(state.url()).value_or("http://127.0.0.1:7723"));

  // Never from an argument, which other users can read, nor typed, where it would show.
  const std::string input =
      ::isatty(STDIN_FILENO) == 0 ? read_up_to(STDIN_FILENO, 4096, "").value_or("") : "";
  Result<Login> wanted = Login{url, std::string(trim(input))};
  if (wanted->token.empty()) wanted = co_await by_browser(typed, url);
  const auto client = wanted ? make_client(typed, *wanted) : wanted.error();
  if (!client) co_return client.error();
  const auto who = co_await call(*client, "workspace_list", {});
  if (!who) co_return who.error();
  if (auto saved = save_login(*wanted); !saved) co_return saved.error();
  co_return show(
      typed,
      json::object{
          {"url", url}, {"workspace", cell(*who, "workspace")}, {"person", cell(*who, "person")}},
      "Signed in to " + url + " as " + cell(*who, "person") + ", in the workspace " +
          cell(*who, "workspace") + ".");
}

Task<Result<int>> logout(Typed typed) {
  const Login saved = load_login().value_or(Login{});
  if (const auto client = make_client(typed, saved); client && !saved.key_id.empty()) {
    const json::object arguments{{"id", saved.key_id}};
    const auto revoked = co_await call(*client, "key_revoke", arguments);
    if (!revoked && revoked.error().code != Code::unauthenticated)
      remark("the key " + saved.key_id + " was not revoked: " + revoked.error().cause);
  }
  if (auto removed = remove_login(); !removed) co_return removed.error();
  co_return show(typed, json::object(), "Signed out.");
}

}  // namespace

std::vector<Verb> login_verbs() {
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
