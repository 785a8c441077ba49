#include "cli/devcontainer.h"

#include <fmt/core.h>

#include <boost/json/stream_parser.hpp>
#include <filesystem>

#include "api/catalog.h"
#include "api/job_view.h"
#include "builtin_images/recipes.h"
#include "cli/image_builds.h"
#include "cli/options.h"
#include "cli/remote_command.h"
#include "client/checkout.h"
#include "client/transfers.h"
#include "crypto/sha256.h"
#include "toml/settings_table.h"

namespace paddock::cli {
namespace {

constexpr auto compose_helper_source =
#include "embedded/src/cli/compose_devcontainer.py.inc"
    ;
constexpr auto compose_helper = "/usr/local/bin/paddock-devcontainer";

// In the order of the specification.
Strings devcontainer_files(const std::string& folder) {
  for (const char* file : {".devcontainer/devcontainer.json", ".devcontainer.json"}) {
    if (exists(folder + "/" + file)) return {file};
  }
  Strings files;
  for (const auto& name : list_folder(folder + "/.devcontainer")) {
    const std::string file = ".devcontainer/" + name + "/devcontainer.json";
    if (exists(fmt::format("{}/{}", folder, file))) files.push_back(file);
  }
  return files;
}

Result<std::string> choose_file(const ParsedArgs& args, const std::string& folder) {
  if (args.has("devcontainer-file")) {
    const std::string file =
        std::filesystem::path(client::real_path(args.text("devcontainer-file")))
            .lexically_relative(client::real_path(folder));
    if (!file.starts_with("../")) return file;
    return Error{Code::invalid_argument, "that file is not in the folder that --from names",
                 "Move it there."};
  }
  const Strings files = devcontainer_files(folder);
  if (files.size() == 1) return files[0];
  if (files.empty())
    return Error{Code::not_found, quote(folder) + " has no devcontainer.json",
                 "Leave --devcontainer out."};
  return Error{Code::invalid_argument,
               "there are several dev containers: " + join({files.begin(), files.end()}, ", "),
               "Choose one with --devcontainer-file."};
}

// The CLI for dev containers would pass over a mistake without a word.
Result<json::value> read_devcontainer(const std::string& path, const std::string& text) {
  json::parse_options options;
  options.allow_comments = options.allow_trailing_commas = true;
  json::stream_parser parser({}, options);
  boost::system::error_code failure;
  const std::size_t taken = parser.write(text + "\n", failure);
  if (!failure) parser.finish(failure);
  if (!failure) return parser.release();
  return Error{Code::invalid_argument,
               fmt::format("{}:{}: this is not JSON ({})", path,
                           1 + std::ranges::count(text.substr(0, taken), '\n'), failure.message()),
               "Mend it. Comments and trailing commas are allowed."};
}

Result<TreeItems> devcontainer_project(const std::string& folder, const std::string& file,
                                       const std::string& text) {
  auto files = client::walk_checkout(folder, client::History::left_out);
  if (!files) return files;
  // Git may ignore the file itself.
  const std::deque<TreeItems> parts{std::move(*files), only(TreeItem::with_content(file, text))};
  return below(context_prefix(folder), in_sequence(std::make_shared<std::deque<TreeItems>>(parts)));
}

// Shows its output on standard error, and gives its standard output.
Task<Result<std::string>> run_shown(ClientPtr client, json::object arguments, std::string name,
                                    std::stop_token stop) {
  arguments["stream_output"] = true;
  arguments["timeout_seconds"] = max_timeout_seconds;
  const auto ran = co_await client->invoke(operation_named("sandbox_exec"), std::move(arguments),
                                           {std::move(stop), &show_build});
  if (!ran) co_return ran.error();
  if (member(*ran, "exit_code") == 0) co_return text_in(*ran, "stdout");
  const std::string note = text_in(*ran, "note");
  co_return Error{Code::invalid_argument,
                  fmt::format("{} ended with code {}", name, number_in(*ran, "exit_code")),
                  note.empty() ? "The sandbox is kept, so that you can look into it." : note};
}

// It may be a server that never ends.
Task<Result<>> run_or_leave(ClientPtr client, std::string sandbox, std::string command) {
  if (command.empty()) co_return Result<>();
  const auto started = co_await call(
      client, "sandbox_exec", {{"sandbox", sandbox}, {"command", command}, {"background", true}});
  if (!started) co_return started.error();
  const auto ran = co_await call(
      client, "job_wait",
      {{"sandbox", sandbox}, {"job", text_in(*started, "job")}, {"timeout_seconds", 10}});
  if (!ran) co_return ran.error();
  co_await show_build({"stderr", {text_in(*ran, "stdout") + text_in(*ran, "stderr")}});
  if (member(*ran, "exit_code").is_null())
    remark(quote(command) + " runs on as the job " + text_in(*started, "job"));
  if (number_in(*ran, "exit_code") == 0) co_return Result<>();
  co_return Error{
      Code::invalid_argument,
      fmt::format("{} ended with code {}", quote(command), number_in(*ran, "exit_code")),
      "The sandbox is kept, so that you can look into it."};
}

Task<Result<>> set_project(ClientPtr client, std::string sandbox, json::object project) {
  CO_RETURN_IF_ERROR(co_await call(std::move(client), "sandbox_update",
                                   {{"sandbox", sandbox}, {"project", project}}));
  co_return Result<>();
}

// Compose files name the project's folder by a relative path, and often mount its parent. So it
// keeps its name, and has the same path in the sandbox as in the container wherever that is known.
std::string folder_for_compose(const json::value& settings, const std::string& name) {
  std::string path;
  const std::string wanted = text_in(settings, "workspaceFolder");
  for (const auto part : split(wanted, '/')) {
    if (part == name || part == "${localWorkspaceFolderBasename}")
      return fmt::format("{}/{}", path, name);
    path.append("/").append(part);
  }
  const bool is_workspace =
      (path + "/").starts_with("/workspace/") || (path + "/").starts_with("/work/");
  return is_workspace ? wire::workspace_path : "/workspaces/" + name;
}

Task<Result<api::DevContainerPlan>> start_compose(ClientPtr client, std::string sandbox,
                                                  DevContainer wanted, std::stop_token stop) {
  const std::string command =
      fmt::format("install /dev/stdin {0} && {0} up {1} {2}", compose_helper,
                  shell_word(wanted.folder), shell_word(wanted.file));
  const json::object arguments{
      {"sandbox", sandbox}, {"host", true}, {"command", command}, {"stdin", compose_helper_source}};
  CO_RETURN_IF_ERROR(
      co_await run_shown(client, arguments, "starting the dev container", std::move(stop)));
  const json::object state_file{
      {"sandbox", sandbox}, {"host", true}, {"command", "cat /.paddock/devcontainer.json"}};
  const auto read = co_await call(client, "sandbox_exec", state_file);
  const auto state = read ? parse_json(text_in(*read, "stdout")) : read.error();
  if (!state) co_return state.error();
  const json::object project{{"user", text_in(*state, "user")},
                             {"workdir", wanted.folder},
                             {"wrapper", fmt::format("{} exec", compose_helper)},
                             {"on_start", "true"}};  // Its wrapper starts the containers.
  CO_RETURN_IF_ERROR(co_await set_project(client, sandbox, project));
  co_return decode<api::DevContainerPlan>(*state);
}

}  // namespace

Task<Result<std::optional<DevContainer>>> prepare_dev_container(const ParsedArgs& args,
                                                                ClientPtr client,
                                                                json::object& arguments) {
  const std::string folder = args.text("from");
  if (!args.has("devcontainer") && !args.has("devcontainer-file")) {
    if (args.has("from") && !devcontainer_files(folder).empty())
      remark(
          "this project has a dev container. With --devcontainer, the sandbox is set up as that "
          "says");
    co_return std::nullopt;
  }
  if (!args.has("from") || args.has("image"))
    co_return Error{Code::invalid_argument,
                    "--devcontainer takes its image from the folder that --from names",
                    "Give --from, and no --image."};
  const auto file = choose_file(args, folder);
  const auto typed = file ? read_typed_file(folder + "/" + *file) : file.error();
  if (!typed) co_return typed.error();
  const std::string text(without_byte_order_mark(*typed));
  const auto settings = read_devcontainer(*file, text);
  if (!settings) co_return settings.error();
  if (!member(*settings, "dockerComposeFile").is_null()) {
    arguments["image"] = docker_image;
    const std::string name = std::filesystem::path(client::real_path(folder)).filename();
    co_return DevContainer{*file, std::nullopt, folder_for_compose(*settings, name)};
  }

  json::object wanted = given(args, {"profile"});
  wanted["image"] = "devcontainer-" + sha256(client::real_path(folder + "/" + *file)).substr(0, 12);
  wanted["devcontainer"] = *file;
  const Interruption interruption;
  const auto image = co_await build_project(
      std::move(client), wanted, std::bind_front(&devcontainer_project, folder, *file, text),
      interruption.token());
  if (!image) co_return image.error();
  arguments["image"] = member(*image, "id");
  const auto plan = decode<api::DevContainerPlan>(member(*image, "plan"));
  if (!plan) co_return plan.error();
  co_return DevContainer{*file, *plan, plan->folder};
}

Task<Result<>> make_room_for_dev_container(ClientPtr client, std::string sandbox,
                                           DevContainer wanted) {
  if (wanted.plan) co_return Result<>();
  const json::object arguments{{"sandbox", sandbox}, {"host", true}, {"command", "docker version"}};
  const auto tried = co_await call(std::move(client), "sandbox_exec", arguments);
  if (!tried) co_return tried.error();
  if (member(*tried, "exit_code") == 0) co_return Result<>();
  co_return Error{Code::conflict, "a dev container with a Compose file needs a Docker Engine",
                  text_in(*tried, "note")};
}

Task<Result<>> start_dev_container(ClientPtr client, std::string sandbox, DevContainer wanted) {
  const Interruption interruption;
  Result<api::DevContainerPlan> plan = wanted.plan.value_or(api::DevContainerPlan{});
  if (!wanted.plan) plan = co_await start_compose(client, sandbox, wanted, interruption.token());
  if (!plan) co_return plan.error();
  if (!plan->left_out.empty())
    remark("a sandbox leaves out these settings of the dev container: " +
           join({plan->left_out.begin(), plan->left_out.end()}, ", "));

  for (const auto& command : plan->on_create) {
    remark("running " + one_line(command, 200));
    CO_RETURN_IF_ERROR(co_await run_shown(client, {{"sandbox", sandbox}, {"command", command}},
                                          quote(command), interruption.token()));
  }
  if (!plan->on_start.empty())
    CO_RETURN_IF_ERROR(co_await set_project(client, sandbox, {{"on_start", plan->on_start}}));
  CO_RETURN_IF_ERROR(co_await run_or_leave(client, sandbox, plan->on_start));
  CO_RETURN_IF_ERROR(co_await run_or_leave(client, sandbox, plan->on_attach));
  for (const std::int64_t port : plan->ports) {
    const auto share = co_await call(client, "sandbox_share",
                                     {{"sandbox", sandbox}, {"port", port}, {"access", "private"}});
    if (!share) co_return share.error();
    remark(fmt::format("port {} is at {}", port, text_in(*share, "sign_in_url")));
  }
  co_return Result<>();
}

}  // namespace paddock::cli
