#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "api/catalog.h"
#include "api/ssh_command.h"
#include "base/files.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"
#include "os/standard_input.h"

namespace paddock::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view host_suffix = ".paddock";

// Standard input and output, which ssh has made two pipes.
class Pipes final : public Stream {
 public:
  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    return input_.read(into, limit);
  }
  Task<Result<>> write(std::string_view bytes) override { return output_.write(bytes); }
  // The server has ended, so nothing more needs to reach it.
  void finish() override { abort(); }

  void abort() override {
    input_.abort();
    output_.abort();
  }

 private:
  Descriptor input_{Fd(STDIN_FILENO)};
  Descriptor output_{Fd(STDOUT_FILENO)};
};

Task<std::shared_ptr<Stream>> open_pipes(Framing /*framing*/) {
  co_return std::make_shared<Pipes>();
}

std::string key_folder() { return environment_variable("HOME") + "/" + ssh_key_folder; }

// ssh needs a file only while it signs in, so old ones go.
Result<> leave_file(const std::string& file_name, std::string_view content) {
  const std::string folder = key_folder();
  RETURN_IF_ERROR(make_folder(folder, 0700));
  for (const auto& name : list_folder(folder)) {
    std::error_code ignored;
    const auto file = fs::path(folder) / name;
    if (last_write_time(file, ignored) < fs::file_time_type::clock::now() - 1h && !ignored)
      remove(file, ignored);
  }
  return replace_file(folder + "/" + file_name, content, 0600);
}

Result<> leave_keys(const std::string& host, const json::value& keys) {
  RETURN_IF_ERROR(leave_file(host + ".key", cell(keys, "private_key")));
  return leave_file(host + ".host", "* " + cell(keys, "host_key") + "\n");
}

// It goes into ssh's options, so it must be no more than a name.
Result<std::string> user_of(const json::value& sandbox) {
  const std::string with_group = text_in(sandbox, "user");
  const std::string user = with_group.substr(0, with_group.find(':'));
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  if (user.empty()) return "root";
  if (std::ranges::all_of(user, in_name) && !user.starts_with('-')) return user;
  return Error{Code::conflict, "ssh cannot log in as " + quote(user),
               "Add --host, to log in as root."};
}

Task<Result<int>> proxy(ParsedArgs args) {
  const std::string host = args.text("host");
  const json::object which{{"sandbox", host.ends_with(host_suffix)
                                           ? host.substr(0, host.size() - host_suffix.size())
                                           : host}};
  const auto client = make_client(args);
  if (!client) co_return client.error();
  if (args.has("find-user")) {
    const auto sandbox = co_await call(*client, "sandbox_get", which);
    const auto user = sandbox ? user_of(*sandbox) : sandbox.error();
    if (!user) co_return 1;  // The connection that follows says why.
    const auto left = leave_file(host + ".conf", fmt::format("Host {}\n  User {}\n", host, *user));
    co_return left ? Result<int>(0) : left.error();
  }
  const auto keys = co_await call(*client, "ssh_keys", which);
  if (!keys) co_return keys.error();
  CO_RETURN_IF_ERROR(leave_keys(host, *keys));
  const auto ended =
      co_await (*client)->invoke(operation_named("ssh_connect"), which, {.accept = &open_pipes});
  if (!ended) co_return ended.error();
  co_return 0;
}

std::string proxy_command(const ParsedArgs& args) {
  std::string command = shell_word(own_program()) + " ssh-proxy";
  if (!args.state_dir.empty())
    command += " --state-dir " + shell_word(fs::absolute(args.state_dir).string());
  return command;
}

Strings own_options(const ParsedArgs& args) { return ssh_options(proxy_command(args)); }

// Returns only if the program cannot be run.
Error become(const Strings& argv) {
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  ::execvp(argv[0].c_str(), c_strings(argv).data());
  return os_error("run", argv[0], argv[0] == "ssh" ? "Install openssh-client." : "Install sshfs.");
}

// USER@ID. The id also keeps ssh from reading what was typed as one of its options.
Task<Result<std::string>> login_of(ParsedArgs args) {
  const auto sandbox = co_await call_once(args, "sandbox_get", given(args, {"sandbox"}));
  if (!sandbox) co_return sandbox.error();
  const auto user = args.has("host") ? "root" : user_of(*sandbox);
  if (!user) co_return user;
  co_return *user + "@" + cell(*sandbox, "id");
}

Task<Result<int>> ssh(ParsedArgs args) {
  const auto login = co_await login_of(args);
  if (!login) co_return login.error();
  Strings argv{"ssh"};
  for (const auto& option : own_options(args)) argv.insert(argv.end(), {"-o", option});
  if (args.has("host"))
    argv.insert(argv.end(), {"-o", fmt::format("SetEnv={}=1", ssh_host_variable)});
  argv.push_back(*login);
  argv.insert(argv.end(), args.command.begin(), args.command.end());
  co_return become(argv);
}

Result<int> config(const ParsedArgs& args) {
  // Each sandbox has a user of its own. ssh runs the first line before it reads the files.
  std::string entry = fmt::format(
      "Match host *{0} exec \"{1} --find-user '%h'\"\nHost *{0}\n  Include \"{2}/*.conf\"",
      host_suffix, proxy_command(args), key_folder());
  for (auto option : own_options(args)) entry += "\n  " + option.replace(option.find('='), 1, " ");
  args.json ? print_json(json::object{{"config", entry}}) : print(entry);
  return 0;
}

Task<Result<int>> mount(ParsedArgs args) {
  const auto login = co_await login_of(args);
  if (!login) co_return login.error();
  const std::string folder =
      fs::absolute(args.has("folder") ? args.text("folder") : args.text("sandbox"));
  CO_RETURN_IF_ERROR(make_folder(folder));
  if (!list_folder(folder).empty())
    co_return Error{Code::conflict, quote(folder) + " is not empty, or is mounted already",
                    "Name another folder."};
  Strings argv{"sshfs", *login + (args.has("host") ? ":/workspace" : ":"), folder, "-o",
               "reconnect,idmap=user,ServerAliveInterval=15"};
  for (const auto& option : own_options(args)) argv.insert(argv.end(), {"-o", option});
  show(args, json::object{{"folder", folder}}, folder);
  co_return become(argv);
}

}  // namespace

std::vector<Subcommand> ssh_commands() {
  return {
      {"ssh",
       "Connect to a sandbox with OpenSSH",
       "paddock ssh demo\npaddock ssh demo -- -N -L 8080:localhost:3000",
       {sandbox_option, flag("--host", "As root, without the profile's workdir, user and wrapper")},
       &ssh,
       Rest::optional},
      {"mount",
       "Mount the folder where a sandbox's commands run, with sshfs. `fusermount -u FOLDER` ends "
       "that",
       "paddock mount demo ~/demo",
       {sandbox_option,
        {"[folder]", "Where (default: a new folder with its name)"},
        flag("--host", "All of /workspace, as root")},
       &mount},
      {"ssh-config",
       "Print the entry that makes NAME.paddock a host for ssh and editors",
       "paddock ssh-config >> ~/.ssh/config",
       {},
       &config},
      {"ssh-proxy",
       "Carry an ssh connection. ssh runs this for you",
       "ProxyCommand paddock ssh-proxy %h",
       {{"host", "NAME.paddock, or an id"}, flag("--find-user", "Only tell ssh whom to log in as")},
       &proxy},
  };
}

}  // namespace paddock::cli
