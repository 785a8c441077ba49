#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "client/recipe.h"
#include "os/process.h"

namespace paddock::client {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::size_t max_word_bytes = 128'000;

Error mistake(std::string cause, std::string remedy) {
  return {Code::invalid_argument, std::move(cause), std::move(remedy)};
}

bool in_name(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::pair<std::string_view, std::string_view> first_word(std::string_view text) {
  const auto end = std::min(text.find_first_of(blanks), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

// Reads words as Docker does: with quotes, backslashes, $NAME, ${NAME:-WORD} and ${NAME:+WORD}.
class Words {
 public:
  Words(std::string_view text, const StringMap& variables)
      : rest_(trim(text)), variables_(variables) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  // Up to one of the characters `ends`, outside quotes.
  Result<std::string> next(std::string_view ends, int depth = 0) {
    std::string word;
    char open_quote = 0;
    while (!rest_.empty() && (open_quote != 0 || ends.find(rest_[0]) == std::string_view::npos)) {
      const char c = take();
      if (c == open_quote || (open_quote == 0 && (c == '"' || c == '\''))) {
        open_quote = open_quote == 0 ? c : '\0';
      } else if (c == '\\' && escapes(open_quote)) {
        word += take();
      } else if (c == '$' && open_quote != '\'') {
        auto value = variable(depth);
        if (!value) return value;
        word += *value;
      } else {
        word += c;
      }
      if (word.size() > max_word_bytes) return mistake("a value is over 128 KB", "Shorten it.");
    }
    if (open_quote != 0) return mistake("a quote is not closed", "Close it.");
    if (depth == 0) rest_ = trim(rest_);
    return word;
  }

 private:
  char take() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  [[nodiscard]] bool escapes(char open_quote) const {
    return !rest_.empty() &&
           (open_quote == 0 || (open_quote == '"' && std::string_view("\"$\\").find(rest_[0]) !=
                                                         std::string_view::npos));
  }

  Result<std::string> variable(int depth) {
    const bool braced = skip("{");
    std::string name;
    while (!rest_.empty() && in_name(rest_[0])) name += take();
    const auto found = variables_.find(name);
    const std::string value = found == variables_.end() ? "" : found->second;
    if (!braced) return name.empty() ? "$" : value;
    if (skip("}")) return value;
    const bool is_fallback = skip(":-");
    if (depth < 8 && (is_fallback || skip(":+"))) {
      auto word = next("}", depth + 1);
      if (!word) return word;
      if (skip("}")) return is_fallback == value.empty() ? *word : value;
    }
    return mistake("a ${...} is not understood", "Use ${NAME}, ${NAME:-WORD} or ${NAME:+WORD}.");
  }

  std::string_view rest_;
  const StringMap& variables_;
};

class Dockerfile {
 public:
  explicit Dockerfile(const BaseEnvironment& environment_of) : environment_of_(environment_of) {}

  Result<> read(std::string_view instruction) {
    static const Names known{"FROM", "RUN", "ENV", "ARG", "WORKDIR"};
    static const Names passed_over =
        split("cmd entrypoint expose healthcheck label maintainer stopsignal volume", ' ');
    const auto [word, rest] = first_word(instruction);
    const std::string subcommand = lowercase(word);
    if (rest.empty()) return mistake(quote(word) + " has nothing after it", "Complete the line.");
    if (subcommand == "arg") return assign(rest, arguments_);
    if (subcommand == "from") return from(rest);
    if (recipe_.base.empty())
      return mistake("the first instruction is not FROM",
                     "Begin with FROM, or name a TOML recipe *.toml.");
    if (subcommand == "run") return run(rest);
    if (subcommand == "env") return env(rest);
    if (subcommand == "workdir") return workdir(rest);
    if (std::ranges::count(passed_over, subcommand) > 0) return {};
    return mistake("the instruction " + quote(word) + " is not supported",
                   "Use " + join(known, ", ") +
                       ". To add files, copy them into a sandbox and save that; or build with "
                       "Docker and pull the result.");
  }

  Result<ImageRecipe> finish() {
    if (recipe_.base.empty())
      return mistake("1: there is no FROM", "Begin with one, such as FROM base.");
    if (!cwd_made_) add_step("true");
    return std::move(recipe_);
  }

 private:
  [[nodiscard]] StringMap variables() const {
    StringMap all = recipe_.env;
    all.insert(base_environment_.begin(), base_environment_.end());
    all.insert(arguments_.begin(), arguments_.end());
    return all;
  }

  Result<> from(std::string_view rest) {
    if (!recipe_.base.empty())
      return mistake("there is a second FROM", "Build in stages with Docker, and pull the result.");
    if (rest.starts_with("--platform=")) rest = first_word(rest).second;
    const auto base = Words(rest, arguments_).next(blanks);
    if (!base) return base.error();
    if (base->empty()) return mistake("FROM names no image", "Name one.");
    recipe_.base = *base;
    base_environment_ = environment_of_(*base);
    return {};
  }

  Result<> run(std::string_view rest) {
    if (rest.starts_with("--") || rest.starts_with("<<")) {
      return mistake("RUN takes neither options nor a here-document", "Write one command line.");
    }
    std::string command(rest);
    if (const auto words =
            rest.starts_with('[') ? decode_text<Strings>(rest) : Result<Strings>(Error{})) {
      command = shell_line(*words);
    }
    add_step(std::move(command));
    return {};
  }

  void add_step(std::string command) {
    StringMap env = recipe_.env;
    env.insert(arguments_.begin(), arguments_.end());
    recipe_.steps.push_back({std::move(command), cwd_, std::move(env)});
    cwd_made_ = true;
  }

  Result<> env(std::string_view rest) {
    const auto [name, text] = first_word(rest);
    if (name.find('=') != std::string_view::npos) return assign(rest, recipe_.env);
    const auto value = Words(text, variables()).next("");
    if (!value) return value.error();
    if (text.empty()) return mistake(quote(name) + " has no value", "Write NAME=VALUE.");
    recipe_.env[std::string(name)] = *value;
    return {};
  }

  Result<> assign(std::string_view rest, StringMap& into) {
    const StringMap before = variables();
    for (Words words(rest, before); !words.done();) {
      const auto word = words.next(blanks);
      if (!word) return word.error();
      const auto equals = word->find('=');
      if (equals == std::string::npos && &into == &arguments_) continue;
      if (equals == 0 || equals == std::string::npos)
        return mistake(quote(*word) + " is not NAME=VALUE", "Put a value with spaces in quotes.");
      into[word->substr(0, equals)] = word->substr(equals + 1);
    }
    return {};
  }

  Result<> workdir(std::string_view rest) {
    const auto folder = Words(rest, variables()).next("");
    if (!folder) return folder.error();
    if (!cwd_made_) add_step("true");
    cwd_ = (std::filesystem::path(cwd_) / *folder).lexically_normal();
    cwd_made_ = false;
    return {};
  }

  const BaseEnvironment& environment_of_;
  ImageRecipe recipe_;
  StringMap base_environment_;
  StringMap arguments_;
  std::string cwd_ = "/";
  bool cwd_made_ = true;
};

}  // namespace

Result<ImageRecipe> parse_dockerfile(std::string_view text, const BaseEnvironment& environment_of) {
  text = without_byte_order_mark(text);
  Dockerfile file(environment_of);
  std::string instruction;
  int first_line = 0;
  for (int number = 1; !text.empty() || !instruction.empty(); ++number) {
    const bool at_end = text.empty();
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(
        text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    if (!at_end && (trim(line).empty() || trim(line).starts_with('#'))) continue;
    if (instruction.empty()) first_line = number;
    line = line.substr(0, line.find_last_not_of(blanks) + 1);
    const bool goes_on = line.ends_with('\\');
    instruction += line.substr(0, line.size() - (goes_on ? 1 : 0));
    if (goes_on) continue;
    if (auto read = file.read(trim(std::exchange(instruction, {}))); !read)
      return read.error().during(std::to_string(first_line));
  }
  return file.finish();
}

}  // namespace paddock::client
