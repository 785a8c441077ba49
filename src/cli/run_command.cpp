#include "base/ids.h"
#include "cli/remote_command.h"

namespace paddock::cli {
namespace {

Task<Result<int>> run_in_new_sandbox(Common common, RunArguments args) {
  auto arguments = exec_arguments(args);
  if (!arguments) co_return arguments.error();
  const auto client = make_client(common);
  if (!client) co_return client.error();

  // We choose the name, so that we can delete the sandbox even if its creation is interrupted.
  const Interruption interruption;
  const std::string name = "run-" + random_text(10);
  (*arguments)["sandbox"] = name;
  const json::object wanted{{"name", name},
                            {"profile", args.profile},
                            {"size", args.size},
                            {"image", args.image},
                            {"wait", true}};
  const auto created = co_await call(*client, "sandbox_create", wanted, interruption.token());
  const bool interrupted = interruption.token().stop_requested();
  if (!created && !interrupted && created.error().code != Code::conflict) co_return created.error();

  Result<int> status = interruption.exit_code();
  if (!interrupted) {
    status = created ? co_await run_attached(common, *client, std::move(*arguments), interruption)
                     : Result<int>(created.error());
  }
  const auto deleted = co_await call(*client, "sandbox_delete", {{"sandbox", name}});
  if (!deleted && created) remark(deleted.error().during("cannot delete " + name).text());
  co_return status;
}

}  // namespace

Task<int> run_command(Common common, RunArguments args) {
  const auto status = co_await run_in_new_sandbox(common, std::move(args));
  if (!status) fail(common, status.error());
  co_return status.value_or(own_failure);
}

}  // namespace paddock::cli
