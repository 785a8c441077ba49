#include "cli/login.h"

#include "base/files.h"
#include "os/process.h"

namespace paddock::cli {
namespace {

// Not $XDG_CONFIG_HOME: agents start their servers without it, and would miss the sign-in.
std::string folder() { return environment_variable("HOME", "/nonexistent") + "/.config/paddock"; }

std::string file(const std::string& name) { return folder() + "/" + name + ".json"; }

}  // namespace

Result<Login> load_login(const std::string& name) {
  if (!exists(file(name))) return Login{};
  const auto text = read_file(file(name));
  if (!text) return text.error();
  auto login = decode_text<Login>(*text);
  if (login) return login;
  return Error{Code::invalid_argument, file(name) + ": " + login.error().cause,
               "Run `paddock login` again."};
}

Result<> save_login(const Login& login, const std::string& name) {
  RETURN_IF_ERROR(make_folder(folder(), 0700));
  return replace_file(file(name), to_pretty_text(encode(login)) + "\n", 0600);
}

Result<> remove_login() { return remove_tree(file("login")); }

}  // namespace paddock::cli
