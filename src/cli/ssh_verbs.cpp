#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "access/ssh.h"
#include "base/files.h"
#include "base/standard_input.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"
#include "operations/catalog.h"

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

// ssh needs a file only while it signs in, so old ones go.
Result<> leave_keys(const std::string& host, const json::value& keys) {
  const std::string folder = environment_variable("HOME") + "/" + ssh_key_folder;
  if (auto made = make_folder(folder, 0700); !made) return made;
  for (const auto& name : list_folder(folder)) {
    std::error_code ignored;
    const auto file = fs::path(folder) / name;
    if (last_write_time(file, ignored) < fs::file_time_type::clock::now() - 1h && !ignored)
      remove(file, ignored);
  }
  if (auto saved = replace_file(folder + "/" + host + ".key", cell(keys, "private_key"), 0600);
      !saved)
    return saved;
  return replace_file(folder + "/" + host + ".host", "* " + cell(keys, "host_key") + "\n", 0600);
}

Task<Result<int>> proxy(Typed typed) {
  const std::string host = typed.text("host");
  const json::object which{{"sandbox", host.ends_with(host_suffix)
                                           ? host.substr(0, host.size() - host_suffix.size())
                                           : host}};
  const auto client = make_client(typed);
  if (!client) co_return client.error();
  const auto keys = co_await call(*client, "ssh_keys", which);
  if (!keys) co_return keys.error();
  if (auto left = leave_keys(host, *keys); !left) co_return left.error();
  const auto ended =
      co_await (*client)->invoke(operation_named("ssh_connect"), which, {.accept = &open_pipes});
  if (!ended) co_return ended.error();
  co_return 0;
}

Strings own_options(const Typed& typed) {
  std::string command = shell_word(own_program()) + " ssh-proxy";
  if (!typed.state_dir.empty())
    command += " --state-dir " + shell_word(fs::absolute(typed.state_dir).string());
  return ssh_options(command);
}

// Returns only if the program cannot be run.
Error become(const Strings& argv) {
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  ::execvp(argv[0].c_str(), c_strings(argv).data());
  return os_error("run", argv[0], argv[0] == "ssh" ? "Install openssh-client." : "Install sshfs.");
}

// This also keeps ssh from reading what was typed as one of its options.
Task<Result<std::string>> id_of(Typed typed) {
  const auto sandbox = co_await call_once(typed, "sandbox_get", given(typed, {"sandbox"}));
  if (!sandbox) co_return sandbox.error();
  co_return cell(*sandbox, "id");
}

Task<Result<int>> ssh(Typed typed) {
  const auto id = co_await id_of(typed);
  if (!id) co_return id.error();
  Strings argv{"ssh"};
  for (const auto& option : own_options(typed)) argv.insert(argv.end(), {"-o", option});
  argv.push_back("root@" + *id);
  argv.insert(argv.end(), typed.command.begin(), typed.command.end());
  co_return become(argv);
}

Result<int> config(const Typed& typed) {
  std::string entry = fmt::format("Host *{}\n  User root", host_suffix);
  for (auto option : own_options(typed)) entry += "\n  " + option.replace(option.find('='), 1, " ");
  typed.json ? print_json(json::object{{"config", entry}}) : print(entry);
  return 0;
}

Task<Result<int>> mount(Typed typed) {
  const auto id = co_await id_of(typed);
  if (!id) co_return id.error();
  const std::string folder =
      fs::absolute(typed.has("folder") ? typed.text("folder") : typed.text("sandbox"));
  if (auto made = make_folder(folder); !made) co_return made.error();
  if (!list_folder(folder).empty())
    co_return Error{Code::conflict, quote(folder) + " is not empty, or is mounted already",
                    "Name another folder."};
  Strings argv{"sshfs", "root@" + *id + ":/work", folder, "-o",
               "reconnect,idmap=user,ServerAliveInterval=15"};
  for (const auto& option : own_options(typed)) argv.insert(argv.end(), {"-o", option});
  show(typed, json::object{{"folder", folder}}, folder);
  co_return become(argv);
}

}  // namespace

std::vector<Verb> ssh_verbs() {
  return {
      {"ssh",
       "Connect to a sandbox with OpenSSH",
       "paddock ssh demo\npaddock ssh demo -- -N -L 8080:localhost:3000",
       {sandbox_option},
       &ssh,
       Rest::optional},
      {"mount",
       "Mount a sandbox's workspace with sshfs. `fusermount -u FOLDER` ends that",
       "paddock mount demo ~/demo",
       {sandbox_option, {"[folder]", "Where (default: a new folder with its name)"}},
       &mount},
      {"ssh-config",
       "Print the entry that makes NAME.paddock a host for ssh and editors",
       "paddock ssh-config >> ~/.ssh/config",
       {},
       &config},
      {"ssh-proxy",
       "Carry an ssh connection. ssh runs this for you",
       "ProxyCommand paddock ssh-proxy %h",
       {{"host", "NAME.paddock, or an id"}},
       &proxy},
  };
}

}  // namespace paddock::cli
