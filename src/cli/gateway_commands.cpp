#include "base/log.h"
#include "cli/commands.h"
#include "gateway/serve.h"

namespace paddock::cli {

int serve_command(const Common& common, const ServeArguments& args) {
  auto settings = load_settings(args.config);
  if (!settings) return fail(common, settings.error());
  if (!args.listen.empty()) {
    const auto listen = parse_listen(args.listen);
    if (!listen) return fail(common, listen.error().during("--listen"));
    settings->listen = *listen;
  }
  if (args.check) {
    print_json(describe_settings(*settings));
    return 0;
  }

  const StateFolder state(common.state_dir);
  const auto announce = [&](const std::string& url) {
    log("listening on {} and {}; the first API key is in {}", url, state.socket(), state.token());
    if (common.json) print(to_text({{"url", url}, {"socket", state.socket()}}));
  };
  return fail(common, serve(state, {std::move(*settings), args.any_port, announce}));
}

int reset_command(const Common& common, bool confirmed) {
  const StateFolder state(common.state_dir);
  if (!confirmed) {
    return fail(common,
                {Code::invalid_argument,
                 "this stops the gateway of " + state.path() + " and deletes all its sandboxes",
                 "Add --yes to do that."});
  }
  auto erased = require_root("Run `sudo paddock reset --yes`.");
  if (erased) erased = state.erase();
  if (!erased) return fail(common, erased.error());
  common.json ? print_json(json::object{{"removed", state.path()}})
              : print("Removed " + state.path() + ".");
  return 0;
}

}  // namespace paddock::cli
