#include <fmt/core.h>

#include "base/files.h"
#include "base/ids.h"
#include "cli/options.h"
#include "cli/remote_command.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

enum class Until : std::uint8_t { caught_up, set_up, stopped };

// Prints the log as it comes, unless JSON is wanted. Gives the last answer, with all the output.
Task<Result<json::value>> read_log(ParsedArgs args, ClientPtr client, std::string sandbox,
                                   Until until, std::stop_token stop = {}) {
  json::object arguments{{"sandbox", sandbox}};
  std::string output;
  while (!stop.stop_requested()) {
    auto page = co_await call(client, "sandbox_logs", arguments);
    if (!page) co_return page;
    if (args.json && until != Until::stopped) {
      output += cell(*page, "output");
    } else if (!write_all(STDOUT_FILENO,
                          args.json ? to_text(*page) + "\n" : harmless(cell(*page, "output")))) {
      break;
    }
    arguments["since"] = member(*page, "next_since");
    if (member(*page, "more") == true) continue;
    const std::string state = cell(*page, "workspace");
    if (until == Until::caught_up ||
        (until == Until::set_up && (state == "ready" || state == "failed"))) {
      page->as_object()["output"] = output;
      co_return page;
    }
    co_await sleep_for(200ms);
  }
  co_return Error{Code::cancelled, "interrupted", {}};
}

std::string verdict(const json::value& log) {
  return cell(log, "workspace") + (cell(log, "problem").empty() ? "" : ": " + cell(log, "problem"));
}

Task<Result<int>> logs(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const auto log = co_await read_log(args, *client, args.text("sandbox"),
                                     args.has("follow") ? Until::stopped : Until::caught_up);
  if (!log) co_return log.error();
  args.json ? print_json(*log) : remark(verdict(*log));
  co_return 0;
}

Task<Result<int>> test_profile(ParsedArgs args) {
  const auto client = make_client(args);
  if (!client) co_return client.error();
  const Interruption interruption;
  const auto start = Clock::now();
  const std::string name = "test-" + random_text(10);
  const json::object wanted{
      {"name", name}, {"profile", args.text("profile")}, {"ttl_seconds", 86'400}};
  CO_RETURN_IF_ERROR(co_await call(*client, "sandbox_create", wanted));
  auto log = co_await read_log(args, *client, name, Until::set_up, interruption.token());
  if (log && cell(*log, "workspace") == "ready") {
    // As a command would run: with its workdir, user and wrapper.
    const auto ran = co_await call(*client, "sandbox_exec",
                                   {{"sandbox", name}, {"command", "true"}}, interruption.token());
    if (!ran || member(*ran, "exit_code") != 0) {
      log->as_object()["workspace"] = "failed";
      log->as_object()["problem"] =
          "no command can run: " +
          (ran ? std::string(trim(cell(*ran, "stderr"))) : ran.error().cause);
    }
  }
  std::ignore = co_await call(*client, "sandbox_delete", {{"sandbox", name}});
  if (!log) co_return log.error();
  show(args, *log,
       fmt::format("After {:.1f} s: {}", static_cast<double>(milliseconds_since(start)) / 1000,
                   verdict(*log)));
  co_return cell(*log, "workspace") == "ready" ? 0 : 1;
}

Task<Result<int>> list_profiles(ParsedArgs args) {
  const auto reply = co_await call_once(args, "sandbox_list", {{"limit", 1}});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "IMAGE", "SIZE", "RESOURCES"}};
  for (const auto& one : items_in(*reply, "profiles"))
    rows.push_back(
        {cell(one, "name"), cell(one, "image"), cell(one, "size"), cell(one, "resources")});
  co_return show(args, json::object{{"profiles", items_in(*reply, "profiles")}}, rows);
}

}  // namespace

std::vector<Subcommand> profile_commands() {
  return {
      {"logs",
       "Show what a sandbox's hooks and services have printed",
       "paddock logs demo --follow",
       {sandbox_option, flag("-f,--follow", "Go on until Ctrl-C")},
       &logs},
      {"profile ls,list", "List the gateway's profiles", "paddock profile ls", {}, &list_profiles},
      {"profile test",
       "Set a profile up in a throwaway sandbox, and report",
       "paddock profile test web",
       {{"profile", "Its name"}},
       &test_profile},
  };
}

}  // namespace paddock::cli
