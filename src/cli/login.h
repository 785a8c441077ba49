#pragma once

// The saved sign-in, in ~/.config/paddock/login.json.

#include "base/fields.h"

namespace paddock::cli {

struct Login {
  std::string url;
  std::string token;
  std::string key_id;  // If the sign-in made the key, so that signing out ends it.

  static void describe(Fields<Login>& fields) {
    fields.required("url", &Login::url);
    fields.required("token", &Login::token);
    fields.optional("key_id", &Login::key_id);
  }
};

// Empty fields when there is none. Another name is for a key that another program uses.
Result<Login> load_login(const std::string& name = "login");
Result<> save_login(const Login& login, const std::string& name = "login");
Result<> remove_login();

}  // namespace paddock::cli
