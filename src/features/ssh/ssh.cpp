#include "features/ssh/ssh.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "crypto/key_pair.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr auto sshd_path = "/usr/sbin/sshd";
constexpr auto session_path = "/run/paddock-ssh";

// It is run as a job, and so has the variables that commands have. sshd gives a session none of its
// own, so they are written into the script that begins each.
constexpr auto start_sshd = R"(
mkdir -p /run/sshd || exit
(unset HOME USER LOGNAME PWD OLDPWD SHLVL && export -p && printf %s "$2") >"$1.$$" && mv "$1.$$" "$1" || exit
shift 2
exec "$@")";

// Programs that copy files need a stream with nothing else in it, and so get no login shell.
constexpr auto begin_session = R"(
shell=/bin/bash
[ -x $shell ] || shell=/bin/sh
cd /workspace
if [ -n "$PADDOCK_HOST" ]; then wrapper=; else cd "$workdir" 2>/dev/null; fi
export PWD
unset OLDPWD PADDOCK_HOST
case $SSH_ORIGINAL_COMMAND in
internal-sftp*)
  for folder in /usr/lib/openssh /usr/lib/ssh /usr/libexec/openssh /usr/libexec; do
    [ ! -x $folder/sftp-server ] || exec $folder/sftp-server
  done
  echo "paddock: the image has no sftp-server. Install openssh-sftp-server." >&2
  exit 127 ;;
"rsync --server "* | "scp -"*) exec $shell -c "$SSH_ORIGINAL_COMMAND" ;;
esac
[ -z "$wrapper" ] || exec $shell -lc -- "$wrapper"' "$0" -c -- "$1"' $shell "${SSH_ORIGINAL_COMMAND:-exec $shell}"
[ -z "$SSH_ORIGINAL_COMMAND" ] || exec $shell -lc -- "$SSH_ORIGINAL_COMMAND"
exec $shell -l
)";

// The image's own configuration is not read, so that every sandbox behaves alike.
constexpr std::array sshd_settings{"AuthorizedKeysFile none", "AuthorizedKeysCommandUser root",
                                   "AuthenticationMethods publickey", "PermitRootLogin yes",
                                   "Subsystem sftp internal-sftp", "MaxSessions 100",
                                   "PrintLastLog no", "PrintMotd no", "LogLevel ERROR",
                                   // A client that has vanished must not keep the sandbox awake.
                                   "ClientAliveInterval 30"};

// Both are private keys in PEM.
struct SshKeys {
  std::string client;
  std::string host;

  static void describe(Fields<SshKeys>& fields) {
    fields.required("client", &SshKeys::client);
    fields.required("host", &SshKeys::host);
  }
};

// In a sandbox's record. Forks do not inherit them.
struct SealedSshKeys {
  std::optional<SshKeys> keys;

  static void describe(Fields<SealedSshKeys>& fields) {
    fields.optional("ssh", &SealedSshKeys::keys);
  }
};

std::optional<SshKeys> sealed_keys(const SandboxRecord& record) {
  return record.feature_data<SealedSshKeys>().keys;
}

// Unsealed.
Task<Result<SshKeys>> keys_of(Sandboxes& sandboxes, const Keyring& keyring, SandboxPtr sandbox) {
  const std::string label = ssh_key_label(sandbox->record().id);
  if (!sealed_keys(sandbox->record())) {
    const auto make = [&] { return keyring.seal(label, KeyPair::make_elliptic().pem()); };
    const auto made = co_await sandboxes.amend(sandbox, [&](SandboxRecord& record) {
      if (!sealed_keys(record)) record.set_feature_data(SealedSshKeys{SshKeys{make(), make()}});
      return Result<>();
    });
    if (!made) co_return made.error();
  }
  const SshKeys sealed = sealed_keys(sandbox->record()).value_or(SshKeys{});
  const auto client = keyring.unseal(label, sealed.client);
  const auto host = keyring.unseal(label, sealed.host);
  if (!client || !host) co_return (client ? host : client).error();
  co_return SshKeys{*client, *host};
}

Result<std::string> public_half(const std::string& pem) {
  const auto key = KeyPair::from_pem(pem);
  if (!key) return key.error();
  return key->ssh_public_key();
}

// sshd admits only a user who is listed by that name, has a shell and is not locked, as useradd
// leaves one without a password. A star opens no password either.
Task<> let_log_in(const SandboxHandle& handle, std::string user) {
  const auto account = co_await account_in(handle, user);
  if (!account) co_return;
  const auto edit = [&](const char* file, const std::string& old_text,
                        const std::string& new_text) {
    return handle.ask(wire::EditFile{{{old_text}, {new_text}}, file});
  };
  const std::string entry =
      fmt::format("{}:x:{}:{}::{}:/bin/sh", user, account->user, account->group, account->home);
  if (account->entry.empty() || account->name != user) {
    if (const auto users =
            co_await handle.ask(wire::ReadFile{.path = "/etc/passwd", .max_bytes = 4 * mib});
        users && users->content.data.find(entry) == std::string::npos)
      std::ignore = co_await handle.ask(wire::WriteFile{
          "/etc/passwd", {std::string(trim(users->content.data)) + "\n" + entry + "\n"}});
  } else if (account->shell.ends_with("/nologin") || account->shell.ends_with("/false")) {
    std::ignore = co_await edit("/etc/passwd", account->entry,
                                account->entry.substr(0, account->entry.rfind(':')) + ":/bin/sh");
  }
  std::ignore = co_await edit("/etc/shadow", "\n" + user + ":!", "\n" + user + ":*");
}

}  // namespace

Task<Result<SshAccess>> ssh_access(Sandboxes& sandboxes, const Keyring& keyring,
                                   SandboxPtr sandbox) {
  const auto keys = co_await keys_of(sandboxes, keyring, std::move(sandbox));
  if (!keys) co_return keys.error();
  const auto host_key = public_half(keys->host);
  if (!host_key) co_return host_key.error();
  co_return SshAccess{keys->client, *host_key};
}

Task<Result<std::shared_ptr<Stream>>> connect_to_sshd(Sandboxes& sandboxes, const Keyring& keyring,
                                                      const SandboxHandle& handle) {
  const SandboxRecord& record = handle.sandbox()->record();
  if (const auto found = co_await handle.ask(wire::StatFile{sshd_path}); !found) {
    if (found.error().code != Code::not_found) co_return found.error();
    co_return Error{Code::conflict,
                    fmt::format("{} has no ssh server: its image lacks {}", record.name, sshd_path),
                    "Install one with `apt-get install openssh-server` or `apk add "
                    "openssh-server`, or use `paddock exec -t` and `paddock cp`."};
  }
  const auto keys = co_await keys_of(sandboxes, keyring, handle.sandbox());
  if (!keys) co_return keys.error();
  const auto admitted = public_half(keys->client);
  if (!admitted) co_return admitted.error();

  // Each time, since a fork or a rollback brings another sandbox's file along.
  const std::string key_file = std::string(wire::guest_spool_path) + "/ssh_host_key";
  CO_RETURN_IF_ERROR(co_await handle.ask(wire::WriteFile{key_file, {keys->host}, 0600}));

  if (const std::string user = work_context_of(sandboxes.profiles, record).user; !user.empty())
    co_await let_log_in(handle, user);
  const WorkContext context = work_context_of(sandboxes.profiles, record);
  const std::string session =
      fmt::format("workdir={}\nwrapper={}{}",
                  shell_word(context.workdir.empty() ? wire::workspace_path : context.workdir),
                  shell_word(context.wrapper), begin_session);

  Strings settings(sshd_settings.begin(), sshd_settings.end());
  settings.insert(settings.end(), {"AuthorizedKeysCommand /bin/echo " + *admitted,
                                   fmt::format("AcceptEnv {}", ssh_host_variable),
                                   fmt::format("ForceCommand exec /bin/sh {}", session_path)});
  wire::RunJob job{.id = new_id("job"),
                   .command = "sshd",
                   .cwd = "/",
                   .attached = true,
                   .argv = {"/bin/sh", "-c", start_sshd, "sh", session_path, session, sshd_path,
                            "-i", "-e", "-f", "/dev/null", "-h", key_file}};
  for (const auto& setting : settings) job.argv.insert(job.argv.end(), {"-o", setting});

  const auto channel = handle.open();
  const auto started = co_await wire::call(channel, std::move(job));
  if (!started) co_return started.error();
  co_return channel;
}

}  // namespace paddock
