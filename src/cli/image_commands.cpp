#include <sys/stat.h>
#include <unistd.h>

#include "api/catalog.h"
#include "base/files.h"
#include "builtin_images/image_cache.h"
#include "cli/image_builds.h"
#include "cli/options.h"
#include "cli/recipe_file.h"
#include "cli/remote_command.h"
#include "cli/table.h"
#include "client/image_pull.h"

namespace paddock::cli {
namespace {

int show_image(const ParsedArgs& args, const std::string& name, const json::value& image) {
  return show(args, image, name + " is " + cell(image, "id"));
}

Task<Result<int>> pull(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  auto source = client::image_source(args.text("source"));
  if (args.has("name")) source.name = args.text("name");
  if (args.has("as")) source.name = args.text("as");
  const Interruption interruption;
  const auto image = co_await pull_image(*client, source, given(args, {"size"}),
                                         args.has("insecure"), interruption.token());
  if (!image) co_return image.error();
  co_return show_image(args, cell(*image, "name"), *image);
}

// Root needs no gateway for this, so the first image can be built before one starts.
Result<json::value> build_here(const std::string& name, bool force) {
  ::umask(022);
  const auto image = ImageCache(cache_folder()).build(name, force, [&](auto step) {
    remark(name + ": " + std::string(step));
  });
  if (!image) return image.error();
  return encode(*image);
}

Task<Result<json::value>> build_built_in(ParsedArgs args) {
  const std::string name = args.text("image");
  if (std::ranges::count(recipe_names(), name) == 0) {
    co_return Error{Code::not_found, "there is no built-in image " + quote(name),
                    suggest(name, recipe_names()) + " For one of your own, give --file."};
  }
  const auto gateway = choose_gateway(args);
  if (!gateway) co_return gateway.error();
  if (gateway->url.empty() && ::geteuid() == 0) co_return build_here(name, args.has("force"));
  co_return co_await call_once(args, "image_build",
                               {{"image", name}, {"force", args.has("force")}});
}

// Pulls it first if the gateway does not have it.
Task<Result<json::value>> find_base(ClientPtr client, std::string name, std::stop_token stop) {
  const auto listed = co_await call(client, "image_list", {});
  if (!listed) co_return listed;
  for (const auto& image : items_in(*listed, "images")) {
    if (cell(image, "id") != name && cell(image, "name") != name &&
        cell(image, "name") + ":latest" != name)
      continue;
    if (cell(image, "source") == "built in" && name.ends_with(":latest") &&
        find_recipe(cell(image, "name"))->is_public_name)
      continue;
    if (!cell(image, "id").empty()) co_return image;
    co_return co_await call(client, "image_build", {{"image", cell(image, "name")}}, stop);
  }
  remark("pulling " + name);
  co_return co_await pull_image(client, {"docker://" + name, name}, {}, false, stop);
}

Task<Result<json::value>> build_toml(ParsedArgs args, ImageRecipe recipe) {
  if (args.has("build-arg") || args.has("target") || args.has("context"))
    co_return Error{Code::invalid_argument,
                    "--build-arg, --target and --context are for a Dockerfile", "Leave them out."};
  if (args.has("check")) co_return encode(recipe);
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const Interruption interruption;
  CO_RETURN_IF_ERROR(co_await find_base(*client, recipe.base, interruption.token()));
  json::object arguments = encode(recipe).as_object();
  for (auto& entry : given(args, {"image", "size", "profile"}))
    arguments[entry.key()] = entry.value();
  co_return co_await (*client)->invoke(operation_named("image_build"), std::move(arguments),
                                       {interruption.token(), &show_build});
}

// What a build would send.
Result<json::value> check_dockerfile(const Dockerfile& file, const std::string& context) {
  const auto items = dockerfile_project(file, context);
  if (!items) return items.error();
  json::array files;
  while (true) {
    const auto next = (*items)();
    if (!next) return next.error();
    const std::optional<TreeItem>& item = *next;
    if (!item) return json::object{{"dockerfile", file.path}, {"context", std::move(files)}};
    const Names names = split(item->path, '/');
    if (!item->content && !S_ISDIR(item->info.st_mode))
      files.emplace_back(join({names.begin() + 2, names.end()}, "/"));
  }
}

Task<Result<json::value>> build_recipe(ParsedArgs args, std::string path) {
  const auto recipe = load_recipe(std::move(path));
  if (!recipe) co_return recipe.error();
  const auto* file = std::get_if<Dockerfile>(&*recipe);
  if (file == nullptr) co_return co_await build_toml(args, std::get<ImageRecipe>(*recipe));
  if (args.has("check")) co_return check_dockerfile(*file, args.text("context"));
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const Interruption interruption;
  json::object arguments = given(args, {"image", "size", "profile", "target"});
  arguments["build_args"] = encode(variables_in(args, "build-arg"));
  co_return co_await build_project(
      *client, std::move(arguments),
      std::bind_front(&dockerfile_project, *file, args.text("context")), interruption.token());
}

Task<Result<int>> prune(ParsedArgs args) {
  const auto reply = co_await call_once(args, "image_prune", {});
  if (!reply) co_return reply.error();
  co_return show(args, *reply, "freed " + rough_size(number_in(*reply, "freed_bytes")));
}

Task<Result<int>> build(ParsedArgs args) {
  const std::string file = args.has("file") ? args.text("file") : args.text("recipe");
  const auto is_given = [&](auto name) { return args.has(name); };
  if (file.empty() &&
      std::ranges::any_of(Names{"check", "size", "profile", "build-arg", "target", "context"},
                          is_given)) {
    co_return Error{Code::invalid_argument, "these options are for a recipe",
                    "Give one with --file."};
  }
  const auto image = co_await (file.empty() ? build_built_in(args) : build_recipe(args, file));
  if (!image) co_return image.error();
  args.json = args.json || args.has("check");
  co_return show_image(args, args.text("image"), *image);
}

Task<> write_out(wire::Event event) {
  if (event.kind == "data" && !write_all(STDOUT_FILENO, event.bytes.data)) exit_now(1);
  co_return;
}

Task<Result<int>> export_root(ParsedArgs args) {
  if (::isatty(STDOUT_FILENO) != 0)
    co_return Error{Code::invalid_argument, "the archive goes to standard output",
                    "Pipe it to `docker import`, or add > FILE."};
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const auto sent = co_await (*client)->invoke(operation_named("image_export"),
                                               given(args, {"image"}), {.on_event = &write_out});
  if (!sent) co_return sent.error();
  co_return 0;
}

Task<Result<int>> save_as_image(ParsedArgs args) {
  json::object arguments = given(args, {"sandbox", "image", "size"});
  if (args.has("memory")) arguments["memory"] = true;
  arguments["env"] = encode(variables_in(args));
  const auto image = co_await call_once(args, "image_save", arguments);
  if (!image) co_return image.error();
  co_return show_image(args, cell(*image, "name"), *image);
}

Task<Result<int>> list_images(ParsedArgs args) {
  const auto reply = co_await call_once(args, "image_list", {});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "ID", "FIXED SIZE", "SANDBOXES", "CREATED", "SOURCE"}};
  for (const auto& one : items_in(*reply, "images")) {
    rows.push_back({cell(one, "name"), cell(one, "id").empty() ? "(at first use)" : cell(one, "id"),
                    cell(one, "size"), cell(one, "sandboxes"), time_cell(one, "created_at"),
                    cell(one, "source") + (member(one, "memory") == true ? ", with memory" : "")});
  }
  co_return show(args, *reply, rows);
}

Task<Result<int>> remove_image(ParsedArgs args) {
  return for_each(std::move(args), "image", "image_delete");
}

}  // namespace

std::vector<Subcommand> image_commands() {
  const Option size{"--size", "A size that all its sandboxes have"};
  return {
      {"image ls,list", "List images", "paddock image ls", {}, &list_images},
      {"image pull",
       "Bring in an OCI image from a registry or an archive",
       "paddock image pull ubuntu:24.04\npaddock image pull ./tools.tar --name tools",
       {{"source", "An image's reference, or the path of an archive"},
        {"[as]", "The same as --name"},
        {"--name", "What to call it (default: as you wrote it)"},
        size,
        flag("--insecure", "The registry has no trusted TLS")},
       &pull},
      {"image build",
       "Build an image from a recipe, or a built-in one",
       "paddock image build tools --file Dockerfile\nsudo paddock image build base",
       {{"image", "Its name"},
        {"[recipe]", "The same as --file"},
        {"-f,--file", "A Dockerfile, a folder with one, or a TOML recipe"},
        size,
        {"--profile", "The profile whose limits and network the build has"},
        {"--context", "The folder that COPY reads (default: the Dockerfile's)"},
        many("--build-arg", "NAME=VALUE for an ARG, or NAME to pass on yours"),
        {"--target", "The stage to build (default: the last)"},
        flag("--check",
             "Only print what a TOML recipe means, or which files a Dockerfile's build is sent"),
        flag("--force", "Build a built-in image again, with today's packages")},
       &build},
      {"image prune",
       "Delete the layer cache of Dockerfile builds",
       "paddock image prune",
       {},
       &prune},
      {"image export",
       "Write an image's files as a tar archive",
       "paddock image export base | docker import - registry.example.com/paddock-base",
       {{"image", "Its name"}},
       &export_root},
      {"image save",
       "Keep a sandbox's disk as an image",
       "paddock image save demo prepared",
       {sandbox_option,
        {"image", "The image's name"},
        flag("--memory", "Keep its processes too, so that new sandboxes start with them running"),
        size,
        many("-e,--env", "NAME=VALUE, for every command")},
       &save_as_image},
      {"image rm,delete",
       "Remove images that no sandbox uses",
       "paddock image rm prepared",
       {many("image", "Names or ids")},
       &remove_image},
  };
}

}  // namespace paddock::cli
