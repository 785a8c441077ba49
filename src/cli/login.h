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

// Empty fields when there is none.
Result<Login> load_login();
Result<> save_login(const Login& login);
Result<> remove_login();

}  // namespace paddock::cli
