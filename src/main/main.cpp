// The command line of `paddock`.

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/remote_command.h"
#include "cli/subcommand.h"
#include "features/web/readable.h"

namespace paddock::cli {
namespace {

constexpr int usage_error = 2;

const std::map<std::string_view, std::string> groups{
    {"checkpoint", "Save a sandbox's state, and roll back to it"},
    {"image", "Manage images"},
    {"volume", "Manage volumes"},
    {"webhook", "Manage webhooks"},
    {"git", "Bring commits out of a sandbox"},
    {"backup", "Back up a gateway's state, and restore it"},
    {"profile", "List and test profiles"},
    {"skill", "List, run and export skills"},
    {"secret", "Manage secrets"},
    {"workspace", "Manage workspaces and their limits"},
    {"user", "Manage people"},
    {"host", "Manage hosts of your own"},
    {"key", "Manage API keys"},
    {"environment", "Manage named sets of variables and secrets"},
    {"connection", "Connect other MCP servers"},
    {"fetch", "Confirm the pages that agents want to fetch"}};

std::string key_of(const Option& option) {
  const auto name = option.names.substr(option.names.rfind(',') + 1);
  const auto start = name.find_first_not_of("-[");
  return std::string(name.substr(start, name.find(']') - start));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("paddock ") + paddock_version);
    app_.require_subcommand(1);
    for (const Subcommand& subcommand : all_subcommands()) add(subcommand);
  }

  int run(int argc, char** argv) {
    // What follows "--" is a command for a sandbox. CLI11 would unpack a word like "[a,b]".
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) args_.command.assign(dashes + 1, argv + argc);
    try {
      app_.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::ParseError& error) {
      return explain(error, Names(argv + 1, dashes));
    }
    if (const auto* plain = std::get_if<1>(&chosen_.run)) return exit_code((*plain)(args_));
    run_loop(run_and_exit());
    return 1;
  }

 private:
  Task<> run_and_exit() { exit_now(exit_code(co_await std::get<0>(chosen_.run)(args_))); }

  [[nodiscard]] int exit_code(const Result<int>& outcome) const {
    if (outcome) return *outcome;
    fail(args_, outcome.error());
    if (outcome.error().code == Code::cancelled) return 128 + SIGINT;
    return chosen_.rest < Rest::optional ? 1 : own_failure;
  }

  CLI::App& parent_of(const Subcommand& subcommand) {
    const auto space = subcommand.name.find(' ');
    if (space == std::string_view::npos) return app_;
    const std::string name(subcommand.name.substr(0, space));
    CLI::App*& group = groups_[name];
    if (group == nullptr) group = app_.add_subcommand(name, groups.at(name))->require_subcommand(1);
    return *group;
  }

  void add(const Subcommand& subcommand) {
    const Names names = split(split(subcommand.name, ' ').back(), ',');
    CLI::App* command = parent_of(subcommand)
                            .add_subcommand(std::string(names[0]), std::string(subcommand.summary));
    for (std::size_t i = 1; i < names.size(); ++i) command->alias(std::string(names[i]));
    command->footer("Example:\n  " + join(split(subcommand.example, '\n'), "\n  "));
    command->prefix_command(subcommand.rest >= Rest::optional);
    std::map<std::string, const CLI::Option*> options;
    for (const Option& option : subcommand.options) options[key_of(option)] = add(*command, option);
    command->add_flag("--json", args_.json, "Print JSON, for programs");
    command->add_option(
        "--state-dir", args_.state_dir,
        "The local gateway's state (default: $PADDOCK_STATE_DIR or /var/lib/paddock)");
    command->callback([this, subcommand, command, options] {
      chosen_ = subcommand;
      for (const auto& [key, option] : options) {
        if (option->count() > 0) args_.values[key] = option->results();
      }
      take_command(command->remaining());
    });
  }

  static CLI::Option* add(CLI::App& command, const Option& option) {
    const std::string help(option.help);
    if (option.kind == Option::Kind::flag) return command.add_flag(std::string(option.names), help);
    const bool named = option.names.starts_with('-');
    CLI::Option* added =
        command.add_option(named ? std::string(option.names) : key_of(option), help);
    added->required(!named && !option.names.starts_with('['));
    if (option.kind == Option::Kind::many)
      added->expected(1, -1)->allow_extra_args(!named)->take_all();
    return added;
  }

  void take_command(const Strings& before_dashes) {
    Strings& command = args_.command;
    if (chosen_.rest == Rest::none && !command.empty()) throw CLI::ExtrasError(command);
    if (chosen_.rest == Rest::unless_terminal && command.empty() && before_dashes.empty() &&
        !args_.has("tty")) {
      throw CLI::RequiredError("A command, or -t for a shell,");
    }
    if (before_dashes.empty()) return;
    if (before_dashes[0].starts_with('-')) throw CLI::ExtrasError({before_dashes[0]});
    if (!command.empty()) command.emplace(command.begin(), "--");
    command.insert(command.begin(), before_dashes.begin(), before_dashes.end());
  }

  int explain(const CLI::ParseError& error, const Names& words) {
    if (error.get_exit_code() == 0) return app_.exit(error);
    const CLI::App* reached = &app_;
    std::size_t depth = 0;
    for (; !reached->get_subcommands().empty(); ++depth) reached = reached->get_subcommands()[0];
    Names subcommands;
    for (const auto* command : reached->get_subcommands({}))
      subcommands.emplace_back(command->get_name());

    if (!subcommands.empty() && (words.size() == depth || words[depth] == "help")) {
      std::ignore = write_all(STDERR_FILENO, app_.help());
    } else if (!subcommands.empty() && !words[depth].starts_with('-')) {
      remark("there is no command " + quote(words[depth]) + ". " +
             suggest(words[depth], subcommands));
    } else {
      remark(unknown_option(*reached, words).value_or(std::string(error.what()) + ". See --help."));
    }
    return usage_error;
  }

  static std::optional<std::string> unknown_option(const CLI::App& command, const Names& words) {
    Strings known;
    for (const auto* option : command.get_options()) {
      for (const auto& name : option->get_lnames()) known.push_back("--" + name);
    }
    for (const auto word : words) {
      const auto name = word.substr(0, word.find('='));
      if (name.starts_with("--") && std::ranges::count(known, name) == 0) {
        return "there is no option " + quote(name) + ". " +
               suggest(name, Names(known.begin(), known.end()));
      }
    }
    return std::nullopt;
  }

  CLI::App app_{"Disposable Linux sandboxes for AI agents.", "paddock"};
  std::map<std::string, CLI::App*> groups_;
  Subcommand chosen_;
  ParsedArgs args_;
};

}  // namespace
}  // namespace paddock::cli

int main(int argc, char** argv) try {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, no wait would work.
  if (argc == 2 && argv[1] == paddock::page_reader_argument) return paddock::run_page_reader();
  return paddock::cli::CommandLine().run(argc, argv);
} catch (const std::exception& exception) {
  paddock::cli::remark(exception.what());
  return 1;
}
