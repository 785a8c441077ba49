#include "cli/e2b_setup.h"

#include <algorithm>

#include "builtin_images/recipes.h"
#include "cli/connect.h"

namespace paddock::cli {
namespace {

// The command may stand in a shell's start-up file, so it gives the same key each time.
Task<Result<Login>> key_for_sdks(ClientPtr client, std::string scope) {
  const auto listed = co_await call(client, "key_list", {});
  if (!listed) co_return listed.error();
  const std::string url = text_in(*listed, "url");
  const std::string name = "e2b-" + scope;
  Login saved = load_login(name).value_or(Login{});
  const auto is_saved = [&](const json::value& key) { return text_in(key, "id") == saved.key_id; };
  if (std::ranges::any_of(items_in(*listed, "keys"), is_saved)) co_return Login{url, saved.token};

  const auto made = co_await call(client, "key_create",
                                  {{"scope", scope}, {"label", "E2B's SDKs"}, {"format", "e2b"}});
  if (!made) co_return made.error();
  saved = {url, text_in(*made, "key"), text_in(*made, "id")};
  if (const auto kept = save_login(saved, name); !kept)
    remark("The next run will make another key: " + kept.error().cause);
  co_return saved;
}

// The SDKs give a create one minute, which is not enough to build the larger ones in.
Task<Result<>> build_templates(ClientPtr client) {
  const auto listed = co_await call(client, "image_list", {});
  if (!listed) co_return listed.error();
  for (const auto& image : items_in(*listed, "images")) {
    const std::string name = text_in(image, "name");
    const bool is_large = name == e2b_interpreter_image || name == e2b_desktop_image;
    if ((!is_large && name != e2b_base_image) || !text_in(image, "id").empty()) continue;
    if (is_large)
      remark("The gateway builds the image " + name +
             " meanwhile. That takes a few minutes, once.");
    CO_RETURN_IF_ERROR(
        co_await call(client, "image_build", {{"image", name}, {"background", is_large}}));
  }
  co_return Result<>();
}

}  // namespace

Task<Result<int>> set_up_e2b(ParsedArgs args) {
  const auto gateway = choose_gateway(args);
  const auto client = gateway ? make_client(args, *gateway) : gateway.error();
  if (!client) co_return client.error();
  const std::string scope = args.has("scope") ? lowercase(args.text("scope")) : "full";
  if (std::ranges::count(scope_names, scope) == 0)
    co_return Error{Code::invalid_argument, "there is no scope " + quote(scope),
                    suggest(scope, Names(scope_names.begin(), scope_names.end()))};
  const auto key = co_await key_for_sdks(*client, scope);
  if (!key) co_return key.error();
  if (const auto built = co_await build_templates(*client); !built) remark(built.error().text());

  // The address at which this user reaches the gateway may not be the one that it knows.
  const auto reached = Origin::parse(gateway->url);
  const std::string url = reached ? reached->text() : key->url;
  const json::object variables{{"E2B_API_KEY", key->token},
                               {"E2B_API_URL", url},
                               {"E2B_SANDBOX_URL", url},
                               {"E2B_VOLUME_API_URL", url}};
  Strings lines;
  for (const auto& entry : variables)
    lines.push_back("export " + std::string(entry.key()) + "=" +
                    shell_word(string_of(entry.value())));
  co_return show(args, variables, join(Names(lines.begin(), lines.end()), "\n"));
}

}  // namespace paddock::cli
