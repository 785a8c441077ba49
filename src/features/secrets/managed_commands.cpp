#include "features/secrets/managed_commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.h"

namespace paddock {
namespace {

// The program of each command in a line, as far as that shows without running it.
Names programs_in(std::string_view line) {
  static const Names preludes = split(
      "sudo env exec command time nohup nice xargs if then else elif do while until ! { python "
      "python3",
      ' ');
  Names programs;
  bool expecting = true;
  char open_quote = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const char c = at < line.size() ? line[at] : ';';
    if (c == '\\' && open_quote != '\'') ++at;
    if (c == open_quote || (open_quote == 0 && (c == '"' || c == '\'')))
      open_quote = open_quote == 0 ? c : '\0';
    const bool separates = std::string_view(";&|()`\n").find(c) != std::string_view::npos;
    if (open_quote != 0 || (!separates && c != ' ' && c != '\t')) continue;
    const auto word = line.substr(start, at - start);
    start = at + 1;
    if (expecting && !word.empty() && word[0] != '-' && word.find('=') == std::string_view::npos &&
        std::ranges::count(preludes, word) == 0) {
      programs.push_back(word.substr(word.rfind('/') + 1));
      expecting = false;
    }
    expecting = expecting || separates;
  }
  return programs;
}

}  // namespace

Result<> expect_shell(const Profile& profile) {
  if (profile.shell) return {};
  if (profile.managed.empty())
    return Error{Code::denied, "this sandbox's profile runs nothing, or was removed",
                 "Copy its files out, or ask an administrator."};
  return Error{Code::denied, "this sandbox's profile runs only managed commands",
               "Use sandbox_command, with one of: " + join(keys_of(profile.managed), ", ") + "."};
}

Result<CommandRuling> rule_on(const Profile& profile, std::string_view line) {
  const Names programs = programs_in(line);
  const auto known = std::ranges::find_if(
      programs, [&](auto program) { return profile.managed.contains(program); });
  if (known == programs.end()) return CommandRuling{};
  const std::string remedy = fmt::format(
      "Run {} by itself through sandbox_command, which brings its credentials.", *known);
  if (profile.commands == CommandPolicy::strict_command)
    return Error{Code::denied, fmt::format("{} is a managed command here", *known), remedy};

  // Only what a shell would do nothing to, or the rest of the line would share its leases.
  auto words = split_words(line).value_or(Strings());
  const bool is_alone = !words.empty() && words[0] == *known &&
                        line.find_first_of(";&|()<>`$*?[{~#\n") == std::string_view::npos;
  if (profile.commands == CommandPolicy::redirect_known && is_alone)
    return CommandRuling{&profile.managed.find(*known)->second, std::move(words)};
  return CommandRuling{&profile.managed.find(*known)->second, {}, remedy};
}

}  // namespace paddock
