#include "access/ssh.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "crypto/key_pair.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr auto sshd_path = "/usr/sbin/sshd";

// The image's own configuration is not read, so that every sandbox behaves alike.
constexpr std::array sshd_settings{"AuthorizedKeysFile none", "AuthorizedKeysCommandUser root",
                                   "AuthenticationMethods publickey", "PermitRootLogin yes",
                                   "Subsystem sftp internal-sftp", "MaxSessions 100",
                                   "PrintLastLog no", "PrintMotd no", "LogLevel ERROR",
                                   // A client that has vanished must not keep the sandbox awake.
                                   "ClientAliveInterval 30"};

Task<Result<SshKeys>> keys_of(Sandboxes& sandboxes, SandboxPtr sandbox) {
  if (!sandbox->record.ssh) {
    const auto made = co_await sandboxes.amend(sandbox, [](SandboxRecord& record) {
      if (!record.ssh)
        record.ssh = {KeyPair::make_elliptic().pem(), KeyPair::make_elliptic().pem()};
      return Result<>();
    });
    if (!made) co_return made.error();
  }
  co_return sandbox->record.ssh.value_or(SshKeys{});
}

Result<std::string> public_half(const std::string& pem) {
  const auto key = KeyPair::from_pem(pem);
  if (!key) return key.error();
  return key->ssh_public_key();
}

// sshd gives a session none of its own variables.
std::string set_env(StringMap variables) {
  variables["PADDOCK_PATH"] = variables["PATH"];
  std::string line = "SetEnv";
  for (const auto& [name, value] : variables) {
    if (name == "HOME" || name == "USER" || name == "LOGNAME") continue;
    line += " \"";
    for (const char c : fmt::format("{}={}", name, value))
      line.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    line += '"';
  }
  return line;
}

}  // namespace

Task<Result<SshAccess>> ssh_access(Sandboxes& sandboxes, SandboxPtr sandbox) {
  const auto keys = co_await keys_of(sandboxes, std::move(sandbox));
  if (!keys) co_return keys.error();
  const auto host_key = public_half(keys->host);
  if (!host_key) co_return host_key.error();
  co_return SshAccess{keys->client, *host_key};
}

Task<Result<std::shared_ptr<Stream>>> connect_to_sshd(Sandboxes& sandboxes, const Visit& visit) {
  const SandboxRecord& record = visit.sandbox()->record;
  if (const auto found = co_await visit.ask(wire::StatFile{sshd_path}); !found) {
    if (found.error().code != Code::not_found) co_return found.error();
    co_return Error{Code::conflict,
                    fmt::format("{} has no ssh server: its image lacks {}", record.name, sshd_path),
                    "Install one with `apt-get install openssh-server` or `apk add "
                    "openssh-server`, or use `paddock exec -t` and `paddock cp`."};
  }
  const auto keys = co_await keys_of(sandboxes, visit.sandbox());
  if (!keys) co_return keys.error();
  const auto admitted = public_half(keys->client);
  if (!admitted) co_return admitted.error();

  // Each time, since a fork or a rollback brings another sandbox's file along.
  const std::string key_file = std::string(wire::guest_spool_path) + "/ssh_host_key";
  if (auto written = co_await visit.ask(wire::WriteFile{key_file, {keys->host}, 0600}); !written)
    co_return written.error();

  StringMap variables = sandboxes.links.environment_of(record);
  const std::string& workdir = profile_of(sandboxes.profiles, record.profile).workdir;
  variables["PADDOCK_LOGIN_DIR"] = workdir.empty() ? wire::workspace_path : workdir;
  Strings settings(sshd_settings.begin(), sshd_settings.end());
  settings.insert(settings.end(),
                  {"AuthorizedKeysCommand /bin/echo " + *admitted, set_env(std::move(variables))});
  std::string command =
      fmt::format("[ -d /run/sshd ] || mkdir -p /run/sshd; exec {} -i -e -f /dev/null -h {}",
                  sshd_path, key_file);
  for (const auto& setting : settings) command.append(" -o ").append(shell_word(setting));

  const auto channel = visit.open();
  const auto started = co_await wire::call(
      channel, wire::RunJob{.id = new_id("job"), .command = command, .cwd = "/", .attached = true});
  if (!started) co_return started.error();
  co_return channel;
}

// The files need not exist yet: ssh reads a key in PEM only when it needs it, and the proxy has
// written both by then.
Strings ssh_options(std::string_view proxy) {
  return {fmt::format("ProxyCommand={} %h", proxy),
          fmt::format("IdentityFile=${{HOME}}/{}/%h.key", ssh_key_folder),
          fmt::format("UserKnownHostsFile=${{HOME}}/{}/%h.host", ssh_key_folder),
          "StrictHostKeyChecking=yes", "IdentitiesOnly=yes"};
}

std::string ssh_command(const std::string& sandbox_id) {
  std::string command = "ssh";
  for (const auto& option : ssh_options()) command.append(" -o ").append(shell_word(option));
  return command + " root@" + sandbox_id;
}

}  // namespace paddock
