#include "base/ids.h"
#include "cli/mounts.h"
#include "cli/options.h"
#include "cli/remote_command.h"

namespace paddock::cli {
namespace {

Task<Result<int>> exec(ParsedArgs args) {
  auto arguments = exec_arguments(args);
  if (!arguments) co_return arguments.error();
  const auto client = make_client(args);
  if (!client) co_return client.error();
  (*arguments)["sandbox"] = args.text("sandbox");
  co_return co_await run_attached(args, *client, std::move(*arguments), Interruption());
}

Task<Result<int>> run(ParsedArgs args) {
  auto arguments = exec_arguments(args);
  if (!arguments) co_return arguments.error();
  const auto client = make_client(args);
  if (!client) co_return client.error();

  // We choose the name, so that we can delete the sandbox even if its creation is interrupted.
  const Interruption interruption;
  const std::string name = "run-" + random_text(10);
  (*arguments)["sandbox"] = name;
  json::object wanted = given(args, {"profile", "size", "image"});
  wanted["name"] = name;
  wanted["wait"] = true;
  CO_RETURN_IF_ERROR(co_await add_mounts(args, wanted));
  const auto created = co_await call(*client, "sandbox_create", wanted, interruption.token());
  const bool interrupted = interruption.token().stop_requested();
  if (!created && !interrupted && created.error().code != Code::conflict) co_return created.error();

  if (created && member(*created, "problem").is_string())
    remark(string_of(member(*created, "problem")));
  Result<int> status = interruption.exit_code();
  if (!interrupted && !created) status = created.error();
  if (!interrupted && created)
    status = co_await run_attached(args, *client, std::move(*arguments), interruption);
  const auto deleted = co_await call(*client, "sandbox_delete", {{"sandbox", name}});
  if (!deleted && created) remark(deleted.error().during("cannot delete " + name).text());
  co_return status;
}

std::vector<Option> with_command_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {flag("-t,--tty", "Give it a terminal. Without a command, that is a shell"),
       flag("-i,--interactive", "Pass on what you type. A pipe is always passed on"),
       flag("--host", "As root, without the profile's workdir, user and wrapper"),
       many("-s,--secret", "NAME or NAME:MODE, from the vault"),
       many("-e,--env", "NAME=VALUE, or NAME to pass on yours"),
       {"-w,--cwd", "Where it runs (default: the profile's workdir, or /workspace)"},
       {"--timeout", "When it is killed, such as 90s (default: 1h; none on a terminal)"}});
  return options;
}

}  // namespace

std::vector<Subcommand> exec_commands() {
  return {
      {"exec", "Run a command in a sandbox",
       "paddock exec demo -- make test\npaddock exec demo 'ls | wc -l'\npaddock exec -t demo",
       with_command_options({sandbox_option}), &exec, Rest::unless_terminal},
      {"run", "Run a command in a throwaway sandbox", "paddock run -- python3 -c 'print(6 * 7)'",
       with_command_options({{"--profile", "The profile to make it from"},
                             {"--size", "Its size, such as small or large"},
                             {"--image", "Its image"},
                             volume_option,
                             mount_option}),
       &run, Rest::unless_terminal},
  };
}

}  // namespace paddock::cli
