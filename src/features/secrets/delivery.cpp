#include "features/secrets/delivery.h"

#include <fmt/core.h>

#include "net/address.h"

namespace paddock {
namespace {

// Git passes a prompt such as: Password for 'https://user@host:port':
constexpr auto askpass_head = R"(#!/bin/sh
url=${1#*\'}
place=${url#*://}
place=${place%%/*}
place=${place##*@}
place=${url%%://*}://${place%\'*}
place=${place%:443}
)";

void add_askpass(wire::RunJob& job, StringMap& files, const Secret& secret) {
  std::string& script = files["askpass"];
  if (script.empty()) script = askpass_head;
  for (const auto& host : secret.hosts) {
    // Without TLS only on a port that the secret names.
    const bool has_port = HostPort::parse(host).value_or(HostPort{}).port.has_value();
    const std::string pattern =
        host.starts_with('*') ? "*" + shell_word(host.substr(1)) : shell_word(host);
    script += fmt::format(
        "case $place in https://{0}{1}) case $1 in Username*) echo x-access-token ;; *) printf "
        "'%s\\n' {2} ;; esac; exit ;; esac\n",
        pattern, has_port ? "|http://" + pattern : "", shell_word(secret.value));
  }
  // Without the empty helper, one of the user's could store the value.
  job.environment.insert({{"GIT_ASKPASS", wire::lease_folder(job.id) + "/askpass"},
                          {"GIT_TERMINAL_PROMPT", "0"},
                          {"GIT_CONFIG_COUNT", "1"},
                          {"GIT_CONFIG_KEY_0", "credential.helper"},
                          {"GIT_CONFIG_VALUE_0", ""}});
}

Result<> add_package_config(wire::RunJob& job, StringMap& files, const Secret& secret) {
  if (secret.value.find_first_of(" \t\r\n\"'\\#;$") != std::string::npos) {
    return Error{Code::invalid_argument,
                 secret.name + " has characters that a package manager's file cannot hold",
                 "Use another mode."};
  }
  for (const auto& host : secret.hosts) {
    files["npmrc"] += fmt::format("//{}/:_authToken={}\n", host, secret.value);
    files["netrc"] += fmt::format("machine {} login __token__ password {}\n",
                                  HostPort::parse(host).value_or(HostPort{}).host, secret.value);
  }
  job.environment["NPM_CONFIG_GLOBALCONFIG"] = wire::lease_folder(job.id) + "/npmrc";
  job.environment["NETRC"] = wire::lease_folder(job.id) + "/netrc";
  return {};
}

}  // namespace

Result<> deliver(wire::RunJob& job, const Secret& secret, SecretMode mode) {
  StringMap& files = (job.lease ? *job.lease : job.lease.emplace()).files;
  if (mode == SecretMode::package_config) return add_package_config(job, files, secret);
  if (mode == SecretMode::git_askpass) {
    add_askpass(job, files, secret);
  } else if (mode == SecretMode::temp_file) {
    files["secret-" + secret.name] = secret.value;
    job.environment[secret.name + "_FILE"] = wire::lease_folder(job.id) + "/secret-" + secret.name;
  } else if (mode == SecretMode::standard_input) {
    if (job.terminal || job.keep_input_open || !job.input.data.empty()) {
      return Error{Code::invalid_argument,
                   "the command's standard input is taken, so " + secret.name + " cannot go there",
                   "Give it no other input."};
    }
    job.input.data = secret.value;
  } else {
    job.environment[secret.name] = secret.value;
  }
  return {};
}

}  // namespace paddock
