#include <fmt/core.h>

#include <filesystem>

#include "base/units.h"
#include "cli/devcontainer.h"
#include "cli/mounts.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/remote_command.h"
#include "cli/table.h"
#include "client/transfers.h"

namespace paddock::cli {
namespace {

// Many images have a user who may not write to their working directory. Only its folders change
// hands, since a file of the image would be copied for that.
Task<> give_folders_to_user(ClientPtr client, json::value sandbox, std::string path) {
  if (path.empty()) path = text_in(sandbox, "workdir");
  const std::string command = fmt::format(
      "mkdir -p {0} && find {0}/ -xdev -type d -exec chown {1} {{}} +",
      shell_word(path.empty() ? wire::workspace_path : path), shell_word(text_in(sandbox, "user")));
  const json::object arguments{
      {"sandbox", text_in(sandbox, "id")}, {"host", true}, {"command", command}};
  std::ignore = co_await call(std::move(client), "sandbox_exec", arguments);
}

Task<Result<>> bring_in(ClientPtr client, json::value sandbox, std::string folder,
                        std::optional<DevContainer> dev_container) {
  const Interruption interruption;
  const std::string id = text_in(sandbox, "id");
  if (dev_container)
    CO_RETURN_IF_ERROR(co_await make_room_for_dev_container(client, id, *dev_container));
  ProgressBar bar;
  const client::Transfer transfer{
      invoker_of(client),   id,        dev_container ? dev_container->folder : "", folder,
      interruption.token(), bar.sink()};
  auto view = co_await client::upload(transfer, client::FolderUpload::origin);
  if (!view && view.error().code == Code::denied && !text_in(sandbox, "user").empty()) {
    co_await give_folders_to_user(client, sandbox, transfer.path);
    view = co_await client::upload(transfer, client::FolderUpload::origin);
  }
  if (!view) co_return view.error();
  if (!view->note.empty()) remark(view->note);
  co_return Result<>();
}

Task<Result<int>> create(ParsedArgs args) {
  auto arguments = with_labels_and_ttl(
      args, given(args, {"name", "profile", "size", "image", "host", "disk-gb", "environment",
                         "max-cost", "git-repo", "git-branch", "pr-number"}));
  if (!arguments) co_return arguments.error();
  const std::string folder = args.text("from");
  if (std::error_code ignored;
      args.has("from") && !std::filesystem::is_directory(folder, ignored)) {
    co_return Error{Code::not_found, quote(folder) + " is not a folder", "Check --from."};
  }
  const auto client = make_client(args);
  if (!client) co_return client.error();
  CO_RETURN_IF_ERROR(co_await add_mounts(args, *arguments));
  const auto dev_container = co_await prepare_dev_container(args, *client, *arguments);
  if (!dev_container) co_return dev_container.error();
  (*arguments)["wait"] = true;
  for (const char* feature : {"browser", "desktop", "shared"}) {
    if (args.has(feature)) (*arguments)[feature] = true;
  }
  const auto sandbox = co_await call(*client, "sandbox_create", *arguments);
  if (!sandbox) co_return sandbox.error();

  if (!cell(*sandbox, "problem").empty())
    remark("its set-up failed: " + cell(*sandbox, "problem") + ". See `paddock logs`");
  if (args.has("from")) {
    const json::object it{{"sandbox", cell(*sandbox, "id")}};
    if (auto brought = co_await bring_in(*client, *sandbox, folder, *dev_container); !brought) {
      std::ignore = co_await call(*client, "sandbox_delete", it);
      co_return brought.error();
    }
  }
  Result<> set_up;
  if (const std::optional<DevContainer>& wanted = *dev_container)
    set_up = co_await start_dev_container(*client, cell(*sandbox, "name"), *wanted);
  // It stays even then, so that the failure can be looked into.
  show(args, *sandbox, cell(*sandbox, "name"));
  co_return set_up ? Result<int>(0) : set_up.error();
}

Task<Result<int>> update(ParsedArgs args) {
  json::object arguments = given(args, {"sandbox", "max-cost", "cpus"});
  for (const char* size : {"memory", "disk"}) CO_RETURN_IF_ERROR(add_size(args, size, arguments));
  for (const char* rules : {"allow", "deny"}) arguments[rules] = all_given(args, rules);
  if (args.has("shared") || args.has("private")) arguments["shared"] = !args.has("private");
  const auto expiry = with_ttl(args, given(args, {"sandbox"}));
  if (!expiry) co_return expiry.error();
  auto reply = co_await call_once(args, "sandbox_update", arguments);
  if (reply && args.has("ttl")) reply = co_await call_once(args, "sandbox_expire", *expiry);
  if (!reply) co_return reply.error();
  co_return show(args, *reply, cell(*reply, "name"));
}

Task<Result<json::array>> all_sandboxes(ClientPtr client, json::object arguments) {
  json::array sandboxes;
  do {
    const auto page = co_await call(client, "sandbox_list", arguments);
    if (!page) co_return page.error();
    for (auto& sandbox : items_in(*page, "sandboxes")) sandboxes.push_back(std::move(sandbox));
    arguments["cursor"] = member(*page, "next_cursor");
  } while (arguments["cursor"].is_string());
  co_return sandboxes;
}

Task<Result<int>> list_sandboxes(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const auto sandboxes = co_await all_sandboxes(*client, given(args, {"label"}));
  if (!sandboxes) co_return sandboxes.error();
  std::vector<Strings> rows;
  if (!args.has("quiet"))
    rows.push_back({"NAME", "STATUS", "IMAGE", "SIZE", "CREATED", "EXPIRES", "LABELS"});
  for (const auto& one : *sandboxes) {
    rows.push_back({cell(one, "name"), cell(one, "status"), cell(one, "image"), cell(one, "size"),
                    time_cell(one, "created_at"), time_cell(one, "expires_at"),
                    cell(one, "labels")});
    if (args.has("quiet")) rows.back().resize(1);
  }
  co_return show(args, json::object{{"sandboxes", *sandboxes}}, rows);
}

Task<Result<int>> remove_sandboxes(ParsedArgs args) {
  if (args.has("sandbox") == args.has("label")) {
    co_return Error{Code::invalid_argument, "it is not clear what to delete",
                    "Name sandboxes, or give --label."};
  }
  if (args.has("sandbox")) co_return co_await for_each(args, "sandbox", "sandbox_delete");
  const auto reply = co_await call_once(args, "sandbox_delete_all", given(args, {"label"}));
  if (!reply) co_return reply.error();
  std::vector<Strings> rows;
  for (const auto& name : items_in(*reply, "deleted"))
    rows.push_back({std::string(string_of(name))});
  co_return show(args, *reply, rows);
}

Task<Result<json::array>> measure(ClientPtr client, Strings names, bool may_be_gone) {
  json::array samples;
  for (const auto& name : names) {
    auto sample = co_await call(client, "sandbox_stats", {{"sandbox", name}});
    if (!sample && may_be_gone && sample.error().code == Code::not_found) continue;
    if (!sample) co_return sample.error();
    samples.push_back(std::move(*sample));
  }
  co_return samples;
}

Task<Result<int>> statistics(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  Strings names = args.all("sandbox");
  if (names.empty()) {
    const auto sandboxes = co_await all_sandboxes(*client, {});
    if (!sandboxes) co_return sandboxes.error();
    for (const auto& one : *sandboxes) names.push_back(cell(one, "id"));
  }
  const auto start = Clock::now();
  const auto before = co_await measure(*client, names, !args.has("sandbox"));
  if (!before) co_return before.error();
  co_await sleep_for(500ms);
  const auto elapsed_ms = milliseconds_since(start);
  auto now = co_await measure(*client, names, true);
  if (!now) co_return now.error();

  std::map<std::string, std::int64_t> earlier_ms;
  for (const auto& one : *before) earlier_ms[cell(one, "name")] = number_in(one, "cpu_ms");
  std::vector<Strings> rows{{"NAME", "STATUS", "CPU", "MEMORY", "DISK", "PROCESSES"}};
  for (auto& one : *now) {
    const auto percent =
        100 * std::max<std::int64_t>(number_in(one, "cpu_ms") - earlier_ms[cell(one, "name")], 0) /
        elapsed_ms;
    const auto share = [&](const char* key) {
      return rough_size(number_in(one, key)) + " / " +
             rough_size(number_in(member(one, "limits"), key));
    };
    rows.push_back({cell(one, "name"), cell(one, "status"), fmt::format("{}%", percent),
                    share("memory_bytes"), share("disk_bytes"), cell(one, "processes")});
    one.as_object()["cpu_percent"] = percent;
  }
  co_return show(args, json::object{{"sandboxes", *now}}, rows);
}

}  // namespace

std::vector<Subcommand> sandbox_commands() {
  return {
      {"new,create",
       "Create a sandbox, and print its name",
       "paddock new demo --from .\npaddock new --image ubuntu:24.04 --ttl 2h",
       {{"[name]", "Made up if you give none"},
        {"--from",
         "A folder to bring in to where commands run, without the files that git ignores"},
        flag("--devcontainer", "Set it up as that folder's devcontainer.json says"),
        {"--devcontainer-file", "Likewise, by this one of several"},
        volume_option,
        mount_option,
        {"--profile", "The profile to make it from"},
        {"--size", "Its size, such as small or large"},
        {"--image", "Its image"},
        {"--host", "Where it runs"},
        flag("--browser", "With Chromium"),
        flag("--desktop", "With a desktop"),
        {"--disk-gb", "Its disk limit"},
        {"--environment", "A named set of variables and secrets"},
        {"--max-cost", "Stop it when it has cost this much"},
        flag("--shared", "For everyone in the workspace"),
        {"--git-repo", "A label, for the usage"},
        {"--git-branch", "Likewise"},
        {"--pr-number", "Likewise"},
        many("-l,--label", "KEY=VALUE, to find it by"),
        {"--ttl", "Delete it after this long, such as 90s or 2h"}},
       &create},
      {"ls,list,ps",
       "List sandboxes",
       "paddock ls --label run=7",
       {{"-l,--label", "Only those with this KEY or KEY=VALUE"},
        flag("-q,--quiet", "Print only names")},
       &list_sandboxes},
      {"rm,delete",
       "Delete sandboxes, with their files",
       "paddock rm demo\npaddock rm --label run=7",
       {many("[sandbox]", "Names or ids"), {"-l,--label", "All that have this KEY or KEY=VALUE"}},
       &remove_sandboxes},
      {"update",
       "Change a sandbox's size, network rules, expiry, cost cap or audience",
       "paddock update demo --cpus 4 --memory 8GiB\npaddock update demo --allow example.com:443",
       {sandbox_option,
        {"--cpus", "Such as 0.5 or 4"},
        {"--memory", "Such as 8GiB"},
        {"--disk", "Such as 50GB"},
        many("--allow", "A name, address or range, maybe with a port"),
        many("--deny", "Likewise. Open connections are cut"),
        flag("--shared", "For everyone in the workspace"),
        flag("--private", "For its owner alone"),
        {"--ttl", "Let it expire after this long, such as 2h. 0 for never"},
        {"--max-cost", "0 for no cap"}},
       &update},
      {"stats",
       "Show what sandboxes use",
       "paddock stats demo",
       {many("[sandbox]", "Names or ids (default: all)")},
       &statistics},
  };
}

}  // namespace paddock::cli
