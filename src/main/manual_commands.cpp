// What the program says of itself: references, the man page and shell completions.

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/reference.h"
#include "cli/subcommand.h"

namespace paddock::cli {
namespace {

// Its first name, such as "image ls".
std::string_view name_of(const Subcommand& subcommand) {
  return subcommand.name.substr(0, subcommand.name.find(','));
}

bool is_named(const Option& option) { return option.names.starts_with('-'); }

std::string usage_of(const Subcommand& subcommand) {
  std::string usage = fmt::format("paddock {}", name_of(subcommand));
  for (const Option& option : subcommand.options) {
    if (!is_named(option))
      usage += fmt::format(" {}{}", option.names, option.kind == Option::Kind::many ? "..." : "");
  }
  return usage + (subcommand.rest == Rest::none ? "" : " [-- command]");
}

std::string label_of(const Option& option) {
  return join(split(option.names, ','), ", ") +
         (is_named(option) && option.kind != Option::Kind::flag ? " VALUE" : "");
}

std::string commands_page() {
  std::string page =
      "# Commands\n\n<!-- Generated: paddock reference --commands > docs/commands.md -->\n\n"
      "Each also takes `--json`, `--state-dir` and `--help`. [cli.md](cli.md) has what they "
      "share.\n";
  for (const Subcommand& subcommand : all_subcommands()) {
    page += fmt::format("\n### {}\n\n`{}`: {}.\n{}", name_of(subcommand), usage_of(subcommand),
                        subcommand.summary, subcommand.options.empty() ? "" : "\n");
    for (const Option& option : subcommand.options)
      page += fmt::format("- `{}`: {}\n", label_of(option), option.help);
  }
  return page;
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\' || letter == '-') escaped += '\\';
    escaped += letter == '\\' ? 'e' : letter;
  }
  return escaped;
}

std::string man_page() {
  std::string page = fmt::format(R"(.TH PADDOCK 1 "" "paddock {}"
.SH NAME
paddock \- disposable Linux sandboxes for AI agents
.SH SYNOPSIS
.B paddock
.I command
[\fIoptions\fR]
.SH DESCRIPTION
Runs a gateway that gives agents sandboxes over MCP, and uses one.
Every command takes \fB\-\-json\fR, \fB\-\-state\-dir\fR and \fB\-\-help\fR.
.SH COMMANDS
)",
                                 paddock_version);
  for (const Subcommand& subcommand : all_subcommands()) {
    page += fmt::format(".SS {}\n{}.\n", roff(usage_of(subcommand)), roff(subcommand.summary));
    for (const Option& option : subcommand.options)
      page += fmt::format(".TP\n.B {}\n{}\n", roff(label_of(option)), roff(option.help));
    page += ".PP\n.EX\n";
    for (const auto line : split(subcommand.example, '\n')) page += roff(line) + "\n";
    page += ".EE\n";
  }
  return page + R"(.SH ENVIRONMENT
.TP
.BR PADDOCK_URL ", " PADDOCK_TOKEN
A gateway, and a key for it.
.TP
.BR PADDOCK_STATE_DIR ", " PADDOCK_CACHE ", " PADDOCK_CONFIG
In place of /var/lib/paddock, /var/cache/paddock and /etc/paddock/paddock.toml.
)";
}

Result<int> printed(const std::string& text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

Result<int> reference(const ParsedArgs& args) {
  if (args.has("man")) return printed(man_page());
  return printed(args.has("commands") ? commands_page() : reference_page());
}

// The words that may follow, by those of a command so far.
std::map<std::string, Strings> followers() {
  std::map<std::string, Strings> words;
  for (const Subcommand& subcommand : all_subcommands()) {
    const Names path = split(name_of(subcommand), ' ');
    Strings& first = words[""];
    if (std::ranges::count(first, path[0]) == 0) first.emplace_back(path[0]);
    if (path.size() == 2) words[std::string(path[0])].emplace_back(path[1]);
    Strings& own = words[std::string(name_of(subcommand))];
    own = {"--help", "--json", "--state-dir"};
    for (const Option& option : subcommand.options) {
      if (is_named(option)) own.emplace_back(split(option.names, ',').back());
      if (option.names == "sandbox" || option.names == "[sandbox]") own.emplace_back("@sandbox");
    }
  }
  return words;
}

// One function serves bash and zsh. Asking for names must not start a gateway.
constexpr auto bash_script = R"script(_paddock() {{
  local words word=${{COMP_WORDS[COMP_CWORD]}} typed="${{COMP_WORDS[*]:1:$((COMP_CWORD - 1))}} "
  case $typed in
{}  esac
  if [[ $word != -* && $words == --* ]]; then
    [[ $words == *@sandbox* ]] || return 0
    words=$(PADDOCK_NO_START=1 paddock ls --quiet 2>/dev/null)
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _paddock paddock
)script";

std::string bash_completion() {
  std::string cases;
  // In reverse, so that "image ls" is tried before "image".
  for (const auto& [args, words] : followers()) {
    cases.insert(0, fmt::format("    '{} '{}) words='{}' ;;\n", args, args.empty() ? "" : "*",
                                join(Names(words.begin(), words.end()), " ")));
  }
  return fmt::format(bash_script, cases);
}

std::string fish_completion() {
  std::string script;
  for (const auto& [args, words] : followers()) {
    const bool is_subcommand = words[0] == "--help";
    const auto when = fmt::format(
        "string match -qr \"^{}{}\" -- (commandline -opc | string join \" \" | string replace -r "
        "\"^[^ ]+ ?\" \"\")",
        args, is_subcommand ? "( |\\$)" : "\\$");
    for (const auto& word : words) {
      std::string offer = word.starts_with("--") ? "-l " + word.substr(2) : "-f -a " + word;
      if (word == "@sandbox") offer = "-a '(PADDOCK_NO_START=1 paddock ls --quiet 2>/dev/null)'";
      script += fmt::format("complete -c paddock -n '{}' {}\n", when, offer);
    }
  }
  return script;
}

Result<int> completion(const ParsedArgs& args) {
  const std::string shell = lowercase(args.text("shell"));
  if (shell == "bash") return printed(bash_completion());
  if (shell == "fish") return printed(fish_completion());
  if (shell == "zsh") {
    return printed("#compdef paddock\nautoload -U +X bashcompinit && bashcompinit\n" +
                   bash_completion() +
                   "[[ $funcstack[1] != _paddock ]] || _bash_complete -o default -F _paddock\n");
  }
  return Error{Code::invalid_argument, "there are no completions for " + quote(shell),
               suggest(shell, {"bash", "zsh", "fish"})};
}

}  // namespace

std::vector<Subcommand> manual_commands() {
  return {
      {"reference",
       "Print the reference of tools and routes",
       "paddock reference | less",
       {flag("--commands", "That of commands instead"), flag("--man", "The man page instead")},
       &reference},
      {"completion",
       "Print completions for a shell",
       "source <(paddock completion bash)",
       {{"shell", "bash, zsh or fish"}},
       &completion},
  };
}

}  // namespace paddock::cli
