#include "base/files.h"
#include "cli/connect.h"
#include "cli/verb.h"
#include "gateway/state_folder.h"

namespace paddock::cli {
namespace {

Task<Result<int>> login(Typed typed) {
  const StateFolder state(typed.state_dir);
  std::string url = typed.has("url") ? typed.text("url") : environment_variable("PADDOCK_URL");
  if (url.empty()) url = trim(read_file(state.url()).value_or("http://127.0.0.1:7723"));

  // Never from an argument, which other users can read, nor typed, where it would show.
  const std::string input =
      ::isatty(STDIN_FILENO) == 0 ? read_up_to(STDIN_FILENO, 4096, "").value_or("") : "";
  const Login wanted{url, std::string(trim(input))};
  if (wanted.token.empty()) {
    co_return Error{Code::invalid_argument, "no key came on standard input",
                    "Pipe one in: `sudo cat " + state.token() + " | paddock login`."};
  }
  const auto client = make_client(typed, wanted);
  if (!client) co_return client.error();
  if (auto known = co_await call(*client, "host_get", {}); !known) co_return known.error();
  if (auto saved = save_login(wanted); !saved) co_return saved.error();
  co_return show(typed, json::object{{"url", url}}, "Signed in to " + url + ".");
}

Result<int> logout(const Typed& typed) {
  if (auto removed = remove_login(); !removed) return removed.error();
  return show(typed, json::object(), "Signed out.");
}

}  // namespace

std::vector<Verb> login_verbs() {
  return {
      {"login",
       "Save an API key, read from standard input",
       "sudo cat /var/lib/paddock/admin.token | paddock login",
       {{"--url", "The gateway (default: $PADDOCK_URL or the local one)"}},
       &login},
      {"logout", "Forget the saved key", "paddock logout", {}, &logout},
  };
}

}  // namespace paddock::cli
