#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/files.h"
#include "cli/connect.h"
#include "cli/subcommand.h"
#include "hosts/local/cgroup_roots.h"
#include "net/sockets.h"
#include "os/process.h"
#include "os/state_folder.h"
#include "server/server_commands.h"
#include "server/settings.h"

namespace paddock::cli {
namespace {

struct Finding {
  std::string check;
  std::string status;  // "ok", "warning" or "failed".
  std::string detail;

  static void describe(Fields<Finding>& fields) {
    fields.required("check", &Finding::check);
    fields.required("status", &Finding::status);
    fields.required("detail", &Finding::detail);
  }
};

class Report {
 public:
  explicit Report(bool quiet) : quiet_(quiet) {}

  // `failure` is the status if the outcome is an error.
  bool add(std::string check, const Result<std::string>& outcome, std::string failure = "failed") {
    const Finding& finding =
        findings_.emplace_back(std::move(check), outcome ? "ok" : std::move(failure),
                               outcome ? *outcome : outcome.error().text());
    if (!quiet_)
      print(fmt::format("{:<8} {:<16} {}", finding.status, finding.check, finding.detail));
    return outcome.has_value();
  }

  [[nodiscard]] bool healthy() const {
    return std::ranges::count(findings_, "failed", &Finding::status) == 0;
  }
  [[nodiscard]] json::value as_json() const {
    return {{"healthy", healthy()}, {"checks", encode(findings_)}};
  }

 private:
  bool quiet_;
  std::vector<Finding> findings_;
};

Result<std::string> check_kernel() {
  utsname system{};
  ::uname(&system);
  const auto parts = split(system.release, '.');
  const auto number = [&](std::size_t i) {
    return i < parts.size() ? parse_integer(parts[i]).value_or(0) : 0;
  };
  if (std::pair(number(0), number(1)) >= std::pair(5L, 15L))
    return fmt::format("Linux {}", system.release);
  return Error{Code::unavailable, fmt::format("Linux {} is too old", system.release),
               "Use 5.15 or later."};
}

Result<std::string> check_user_namespaces() {
  if (parse_integer(trim(read_file("/proc/sys/user/max_user_namespaces").value_or(""))) > 0)
    return "enabled";
  return Error{Code::unavailable, "they are switched off",
               "Raise the sysctl user.max_user_namespaces."};
}

Result<std::string> check_cgroups() {
  const auto own = own_cgroup();
  if (!own) return own.error();
  return own->unified ? "v2" : "v1";
}

Result<std::string> check_settings() {
  const auto settings = load_settings("");
  if (!settings) return settings.error();
  return "profiles: " + join(keys_of(settings->profiles), ", ");
}

void check_machine(Report& report) {
  report.add("kernel", check_kernel());
  report.add("user namespaces", check_user_namespaces());
  report.add("cgroups", check_cgroups());
  for (const char* program : {"crun", "nft", "mmdebstrap"})
    report.add(program, find_program(program));
  report.add("settings", check_settings());
}

Result<std::string> check_storage(const HostCapabilities& capabilities) {
  if (capabilities.limits_disk) return "a btrfs pool, with quotas";
  return Error{Code::unavailable,
               "disks are plain folders, without limits: " + capabilities.limits_disk.why_not,
               "For a pool, install btrfs-progs, allow loop devices, and use a new state folder."};
}

Result<std::string> check_memory(const HostCapabilities& capabilities) {
  if (capabilities.keeps_memory) return "CRIU passed its trial";
  return Error{Code::unavailable,
               "forks and sleep keep only files: " + capabilities.keeps_memory.why_not,
               "Run scripts/setup, which builds CRIU, and restart the gateway."};
}

Task<Result<std::string>> expect_output(ClientPtr client, std::string sandbox, std::string command,
                                        std::string meaning) {
  const auto result =
      co_await call(client, "sandbox_exec",
                    {{"sandbox", sandbox}, {"command", command}, {"timeout_seconds", 30}});
  if (!result) co_return result.error();
  if (member(*result, "exit_code") == 0) co_return meaning;
  co_return Error{Code::unavailable, fmt::format("`{}` gave {}", command, to_text(*result)), {}};
}

// Leaves a process that holds a TCP connection, in the middle of a SQLite write.
constexpr auto busy_process = R"sh(python3 -c '
import socket, sqlite3, time
server = socket.create_server(("127.0.0.1", 0))
ends = socket.create_connection(server.getsockname()), server.accept()
db = sqlite3.connect("trial.db")
db.executescript("pragma journal_mode = wal; create table t (x)")
db.execute("begin immediate")
open("ready", "w").close()
time.sleep(600)' & until [ -e ready ]; do sleep 0.02; done)sh";

Task<Result<std::string>> try_fork(ClientPtr client, std::string sandbox, bool with_memory) {
  CO_RETURN_IF_ERROR(co_await expect_output(client, sandbox, busy_process, ""));
  const auto fork = co_await call(client, "sandbox_fork", {{"sandbox", sandbox}});
  if (!fork) co_return fork.error();
  const std::string name = text_in(*fork, "name");
  auto outcome = co_await (
      with_memory ? expect_output(client, name,
                                  "ss -Htn state established | grep -v ':1 ' | grep -q . && "
                                  "sqlite3 trial.db 'begin immediate' 2>&1 | grep -q locked",
                                  "keeps a process with its TCP connection and its SQLite lock")
                  : expect_output(client, name, "test -e ready", "keeps files"));
  std::ignore = co_await call(client, "sandbox_delete", {{"sandbox", name}});
  co_return outcome;
}

Task<> try_sandbox(Report& report, ClientPtr client, bool with_memory) {
  const auto created = co_await call(client, "sandbox_create", {{"wait", true}});
  if (!created) {
    report.add("sandbox", created.error());
    co_return;
  }
  const std::string name = text_in(*created, "name");
  report.add("sandbox",
             co_await expect_output(client, name, "grep -q '^Seccomp:.2' /proc/self/status",
                                    "starts, and runs a command under seccomp"));
  report.add("network",
             co_await expect_output(client, name, "getent ahostsv4 host.paddock.internal",
                                    "DNS goes through the gateway"));
  report.add("fork", co_await try_fork(client, name, with_memory));
  std::ignore = co_await call(client, "sandbox_delete", {{"sandbox", name}});
}

Task<> check_gateway(Report& report, Common common, Login gateway) {
  const auto client = make_client(common, gateway);
  Result<json::value> host = client ? Result<json::value>() : client.error();
  if (client) host = co_await call(*client, "host_get", {});
  const auto capabilities =
      host ? decode<HostCapabilities>(*host) : Result<HostCapabilities>(host.error());
  if (!capabilities) {
    report.add("gateway", capabilities.error());
    co_return;
  }
  report.add("gateway", gateway.url.empty() ? StateFolder(common.state_dir).path() : gateway.url);
  report.add("storage", check_storage(*capabilities), "warning");
  const bool with_memory = report.add("memory", check_memory(*capabilities), "warning");
  co_await try_sandbox(report, *client, with_memory);
}

}  // namespace

Task<Result<int>> doctor_command(ParsedArgs args) {
  const Common& common = args;
  const auto gateway = choose_gateway(common);
  if (!gateway) co_return gateway.error();
  const StateFolder state(common.state_dir);
  const bool ours_to_start =
      gateway->url.empty() && ::geteuid() == 0 && !connect_unix(state.socket());

  Report report(common.json);
  if (gateway->url.empty()) check_machine(report);
  if (report.healthy()) co_await check_gateway(report, common, *gateway);
  if (ours_to_start) std::ignore = state.stop_gateway();
  if (common.json) print_json(report.as_json());
  co_return report.healthy() ? 0 : 1;
}

}  // namespace paddock::cli
