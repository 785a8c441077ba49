#pragma once

#include <map>
#include <variant>

#include "base/process.h"
#include "base/task.h"
#include "cli/console.h"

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
struct Typed : Common {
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

struct Verb {
  std::string_view name;  // Such as "image ls". Other names may follow, after commas.
  std::string_view summary;
  std::string_view example;
  std::vector<Option> options;
  // Gives the exit code. The first kind runs on an event loop.
  std::variant<Task<Result<int>> (*)(Typed), Result<int> (*)(const Typed&)> run;
  Rest rest = Rest::none;
};

const std::vector<Verb>& all_verbs();

// The families, one to a file.
std::vector<Verb> welcome_verbs();
std::vector<Verb> manual_verbs();
std::vector<Verb> sandbox_verbs();
std::vector<Verb> command_verbs();
std::vector<Verb> state_verbs();
std::vector<Verb> transfer_verbs();
std::vector<Verb> ssh_verbs();
std::vector<Verb> sharing_verbs();
std::vector<Verb> profile_verbs();
std::vector<Verb> skill_verbs();
std::vector<Verb> secret_verbs();
std::vector<Verb> web_verbs();
std::vector<Verb> host_verbs();
std::vector<Verb> account_verbs();
std::vector<Verb> connection_verbs();
std::vector<Verb> image_verbs();
std::vector<Verb> gateway_verbs();
std::vector<Verb> login_verbs();

Task<Result<int>> doctor_command(Typed typed);
Task<Result<int>> operator_command(Typed typed);

}  // namespace paddock::cli
