#pragma once

#include <map>
#include <variant>

#include "base/task.h"
#include "cli/console.h"
#include "os/process.h"

// The verbs of `paddock`, as data. Only main.cpp knows the library that parses a command line.
namespace paddock::cli {

struct Option {
  enum class Kind : std::uint8_t { text, flag, many };

  // Such as "-e,--env". Without dashes it is positional, and in brackets optional too.
  std::string_view names;
  std::string_view help;
  Kind kind = Kind::text;
};

inline Option flag(std::string_view names, std::string_view help) {
  return {names, help, Option::Kind::flag};
}
inline Option many(std::string_view names, std::string_view help) {
  return {names, help, Option::Kind::many};
}

// What was typed. An option is known by its long name, without the dashes.
struct ParsedArgs : Common {
  std::map<std::string, Strings, std::less<>> values;
  Strings command;  // For a sandbox to run.

  [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
  [[nodiscard]] Strings all(std::string_view name) const {
    return has(name) ? values.find(name)->second : Strings();
  }
  [[nodiscard]] std::string text(std::string_view name) const {
    return has(name) ? all(name).back() : "";
  }
};

// Whether a verb takes a command after its own arguments. The last two run it in a sandbox.
enum class Rest : std::uint8_t { none, not_run, optional, unless_terminal };

struct Subcommand {
  std::string_view name;  // Such as "image ls". Other names may follow, after commas.
  std::string_view summary;
  std::string_view example;
  std::vector<Option> options;
  // Gives the exit code. The first kind runs on an event loop.
  std::variant<Task<Result<int>> (*)(ParsedArgs), Result<int> (*)(const ParsedArgs&)> run;
  Rest rest = Rest::none;
};

// Every command of the program, in the order of its help. It is defined beside `main`, since some
// belong to the server.
const std::vector<Subcommand>& all_subcommands();

// The families, one to a file.
std::vector<Subcommand> welcome_commands();
std::vector<Subcommand> manual_commands();
std::vector<Subcommand> sandbox_commands();
std::vector<Subcommand> exec_commands();
std::vector<Subcommand> state_commands();
std::vector<Subcommand> transfer_commands();
std::vector<Subcommand> ssh_commands();
std::vector<Subcommand> sharing_commands();
std::vector<Subcommand> profile_commands();
std::vector<Subcommand> skill_commands();
std::vector<Subcommand> secret_commands();
std::vector<Subcommand> web_commands();
std::vector<Subcommand> host_commands();
std::vector<Subcommand> account_commands();
std::vector<Subcommand> connection_commands();
std::vector<Subcommand> image_commands();
std::vector<Subcommand> volume_commands();
std::vector<Subcommand> webhook_commands();
std::vector<Subcommand> mcp_commands();
std::vector<Subcommand> login_commands();

}  // namespace paddock::cli
