// The command line of `paddock`.

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/reference.h"

namespace paddock::cli {
namespace {

constexpr int usage_error = 2;

Task<> exit_with(Task<int> command) { exit_now(co_await std::move(command)); }

int on_loop(Task<int> command) {
  run_loop(exit_with(std::move(command)));
  return 1;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("paddock ") + paddock_version);
    app_.require_subcommand(1);
    add_gateway_verbs();
    add_agent_verbs();
    add_account_verbs();
    add_image_verbs();
  }

  int run(int argc, char** argv) {
    // What follows "--" is a command for a sandbox. CLI11 would unpack a word like "[a,b]".
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) run_.command.assign(dashes + 1, argv + argc);
    try {
      app_.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::ParseError& error) {
      return explain(error, argc > 1 ? argv[1] : "");
    }
    return chosen_();
  }

 private:
  CLI::App* verb(CLI::App& parent, const char* name, const char* summary, const char* example,
                 std::function<int()> action) {
    CLI::App* command = parent.add_subcommand(name, summary);
    command->footer(std::string("Example:\n  ") + example);
    command->add_option(
        "--state-dir", common_.state_dir,
        "The local gateway's state (default: $PADDOCK_STATE_DIR or /var/lib/paddock)");
    command->add_flag("--json", common_.json, "Print JSON, for programs");
    command->callback([this, action = std::move(action)] { chosen_ = action; });
    return command;
  }

  void add_gateway_verbs() {
    auto* serve = verb(app_, "serve", "Run the gateway, started as root", "sudo paddock serve",
                       [this] { return serve_command(common_, serve_); });
    serve->add_option("--listen", serve_.listen, "HOST:PORT (default: 127.0.0.1:7723)");
    serve->add_option("--config", serve_.config,
                      "The settings (default: $PADDOCK_CONFIG or /etc/paddock/paddock.toml)");
    serve->add_flag("--any-port", serve_.any_port, "Take a free port if the chosen one is in use");
    serve->add_flag("--check", serve_.check, "Only read the settings, and print what they mean");

    verb(app_, "doctor", "Check this machine by starting and forking a real sandbox",
         "sudo paddock doctor", [this] { return on_loop(doctor_command(common_)); });
    verb(app_, "reset", "Stop a gateway and remove its sandboxes and state",
         "sudo paddock reset --yes", [this] { return reset_command(common_, confirmed_); })
        ->add_flag("--yes", confirmed_, "Really do it");
  }

  void add_agent_verbs() {
    verb(app_, "mcp", "Serve MCP on standard input and output",
         "claude mcp add paddock -- paddock mcp",
         [this] { return on_loop(mcp_command(common_, toolsets_)); })
        ->add_option("--tools", toolsets_, "Toolsets, with commas (default: sandbox)");

    auto* run = verb(app_, "run", "Run a command in a throwaway sandbox",
                     "paddock run -- python3 -c 'print(6 * 7)'",
                     [this] { return on_loop(run_command(common_, run_)); });
    run->add_option("--profile", run_.profile, "The profile to make it from");
    run->add_option("--size", run_.size, "Its size, such as small or large");
    run->add_option("--image", run_.image, "Its image");
    add_command_options(*run);

    verb(app_, "reference", "Print the reference of tools and routes", "paddock reference | less",
         [] { return write_all(STDOUT_FILENO, reference_page()) ? 0 : 1; });
  }

  void add_command_options(CLI::App& command) {
    command.add_option("-e,--env", run_.env, "NAME=VALUE, or NAME to pass on yours")
        ->allow_extra_args(false);
    command.add_option("--timeout", run_.timeout_seconds,
                       "Seconds until it is killed (default: 3600)");
    command.prefix_command();
    command.parse_complete_callback([this, &command] {
      const auto before_dashes = command.remaining();
      if (!before_dashes.empty() && before_dashes[0].starts_with('-')) {
        throw CLI::ExtrasError({before_dashes[0]});
      }
      if (!before_dashes.empty() && !run_.command.empty())
        run_.command.emplace(run_.command.begin(), "--");
      run_.command.insert(run_.command.begin(), before_dashes.begin(), before_dashes.end());
      if (run_.command.empty()) throw CLI::RequiredError("A command, after --,");
    });
  }

  void add_account_verbs() {
    verb(app_, "login", "Save an API key, read from standard input",
         "sudo cat /var/lib/paddock/admin.token | paddock login",
         [this] { return on_loop(login_command(common_, url_)); })
        ->add_option("--url", url_, "The gateway (default: $PADDOCK_URL or the local one)");
    verb(app_, "logout", "Forget the saved key", "paddock logout",
         [this] { return logout_command(common_); });
  }

  void add_image_verbs() {
    auto* image = app_.add_subcommand("image", "Manage images")->require_subcommand(1);
    auto* build = verb(*image, "build", "Build a built-in image", "sudo paddock image build base",
                       [this] { return on_loop(image_build_command(common_, name_, force_)); });
    build->add_option("name", name_, "The image")->required();
    build->add_flag("--force", force_, "Build it again, with today's packages");
  }

  int explain(const CLI::ParseError& error, std::string_view first_word) {
    if (error.get_exit_code() == 0) return app_.exit(error);
    if (first_word.empty()) {
      std::ignore = write_all(STDERR_FILENO, app_.help());
    } else if (app_.get_subcommands().empty() && !first_word.starts_with('-')) {
      Names verbs;
      for (const auto* command : app_.get_subcommands({})) verbs.emplace_back(command->get_name());
      remark("there is no command " + quote(first_word) + ". " + suggest(first_word, verbs));
    } else {
      remark(std::string(error.what()) + ". See --help.");
    }
    return usage_error;
  }

  CLI::App app_{"Disposable Linux sandboxes for AI agents.", "paddock"};
  std::function<int()> chosen_;
  Common common_;
  ServeArguments serve_;
  RunArguments run_;
  std::string toolsets_;
  std::string url_;
  std::string name_;
  bool confirmed_ = false;
  bool force_ = false;
};

}  // namespace
}  // namespace paddock::cli

int main(int argc, char** argv) try {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, no wait would work.
  return paddock::cli::CommandLine().run(argc, argv);
} catch (const std::exception& exception) {
  paddock::cli::remark(exception.what());
  return 1;
}
