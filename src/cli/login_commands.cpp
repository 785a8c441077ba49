#include "base/files.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "gateway/state_folder.h"

namespace paddock::cli {

Task<int> login_command(Common common, std::string url) {
  if (url.empty()) url = environment_variable("PADDOCK_URL");
  if (url.empty())
    url = trim(read_file(StateFolder(common.state_dir).url()).value_or("http://127.0.0.1:7723"));
  // Never from an argument, which other users can read, nor typed, where it would show.
  const std::string input =
      ::isatty(STDIN_FILENO) == 0 ? read_up_to(STDIN_FILENO, 4096, "").value_or("") : "";
  const Login login{url, std::string(trim(input))};
  if (login.token.empty()) {
    co_return fail(common, {Code::invalid_argument, "no key came on standard input",
                            "Pipe one in: `sudo cat " + StateFolder(common.state_dir).token() +
                                " | paddock login`."});
  }

  const auto client = make_client(common, login);
  if (!client) co_return fail(common, client.error());
  if (auto known = co_await call(*client, "host_get", {}); !known)
    co_return fail(common, known.error());
  if (auto saved = save_login(login); !saved) co_return fail(common, saved.error());
  common.json ? print_json(json::object{{"url", url}}) : print("Signed in to " + url + ".");
  co_return 0;
}

int logout_command(const Common& common) {
  if (auto removed = remove_login(); !removed) return fail(common, removed.error());
  common.json ? print_json(json::object()) : print("Signed out.");
  return 0;
}

}  // namespace paddock::cli
