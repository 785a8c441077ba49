#include "cli/verb.h"

namespace paddock::cli {

const std::vector<Verb>& all_verbs() {
  static const std::vector<Verb> all = [] {
    std::vector<Verb> verbs;
    for (const auto& family :
         {welcome_verbs(), sandbox_verbs(), command_verbs(), transfer_verbs(), state_verbs(),
          ssh_verbs(), sharing_verbs(), profile_verbs(), skill_verbs(), secret_verbs(), web_verbs(),
          host_verbs(), account_verbs(), connection_verbs(), image_verbs(), gateway_verbs(),
          login_verbs(), manual_verbs()}) {
      verbs.insert(verbs.end(), family.begin(), family.end());
    }
    return verbs;
  }();
  return all;
}

}  // namespace paddock::cli
