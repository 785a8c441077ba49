#include "cli/image_builds.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "api/catalog.h"
#include "archive/packer.h"
#include "builtin_images/recipes.h"
#include "cli/progress_bar.h"
#include "client/build_context.h"
#include "client/image_pull.h"
#include "toml/settings_table.h"

namespace paddock::cli {
namespace {

Task<Result<std::string>> next_of(Packer& packer) {
  co_await sleep_for(0s);  // So that Ctrl-C is seen.
  co_return packer.next();
}

// Empty for any other failure.
std::string image_to_pull(const Error& failure) {
  if (!failure.remedy.starts_with(api::pull_first_remedy)) return "";
  const std::string rest = failure.remedy.substr(api::pull_first_remedy.size());
  return rest.substr(0, rest.find('`'));
}

}  // namespace

Task<Result<json::value>> pull_image(ClientPtr client, client::ImageSource source,
                                     json::object arguments, bool insecure, std::stop_token stop) {
  ProgressBar bar;
  co_return co_await client::pull_image({invoker_of(std::move(client)), std::move(source), insecure,
                                         std::move(stop), &remark, bar.sink()},
                                        std::move(arguments));
}

Task<> show_build(wire::Event event) {
  if (event.kind == "progress") remark(event.bytes.data);
  if (event.kind == "stdout" || event.kind == "stderr")
    std::ignore = write_all(STDERR_FILENO, event.bytes.data);
  co_return;
}

Task<Result<json::value>> build_project(ClientPtr client, json::object arguments,
                                        std::function<Result<TreeItems>()> list_files,
                                        std::stop_token stop) {
  // The build would make the builder's own image too, but could not show how far that is.
  CO_RETURN_IF_ERROR(co_await call(client, "image_build", {{"image", docker_image}}, stop));
  for (std::set<std::string> pulled;;) {
    auto files = list_files();
    if (!files) co_return files.error();
    Packer packer(std::move(*files));
    auto built =
        co_await client->invoke(operation_named("image_build_project"), arguments,
                                {stop, &show_build, std::bind_front(&next_of, std::ref(packer))});
    const std::string base = built ? "" : image_to_pull(built.error());
    if (base.empty() || !pulled.insert(base).second) co_return built;
    remark("the builder cannot reach " + base + "; pulling it from here");
    CO_RETURN_IF_ERROR(co_await pull_image(client, {"docker://" + base, base}, {}, false, stop));
  }
}

std::string context_prefix(const std::string& folder) {
  const std::string name = std::filesystem::path(client::real_path(folder)).filename();
  return "context/" + (name.empty() ? "project" : name) + "/";
}

Result<TreeItems> dockerfile_project(const Dockerfile& file, const std::string& context) {
  const auto parts = std::make_shared<std::deque<TreeItems>>();
  parts->push_back(only(TreeItem::with_content("Dockerfile", file.text)));
  // One that names no file may lie in a home folder, which must not be sent for nothing.
  const std::string text = lowercase(file.text);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (context.empty() &&
      std::ranges::none_of(Names{"copy", "add ", "add\t", "add\\", "--mount"}, has))
    return in_sequence(parts);

  const std::string folder =
      context.empty() ? std::filesystem::absolute(file.path).parent_path().string() : context;
  const std::string rules_file =
      exists(file.path + ".dockerignore") ? file.path + ".dockerignore" : folder + "/.dockerignore";
  auto rules = exists(rules_file) ? read_typed_file(rules_file) : "";
  if (!rules) return rules.error();
  std::ranges::replace(*rules, '\r', '\n');
  parts->push_back(only(TreeItem::with_content("Dockerfile.dockerignore", *rules + "\n")));
  auto files = client::walk_build_context(folder, *rules);
  if (!files) return files;
  parts->push_back(below(context_prefix(folder), std::move(*files)));
  return in_sequence(parts);
}

}  // namespace paddock::cli
