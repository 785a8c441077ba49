#include "guest/search.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "archive/git_index.h"
#include "archive/glob.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/units.h"
#include "guest/files.h"
#include "guest/line_search.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

// Paths here have no slash at their start, and those of folders have one at their end.
class TreeSearch {
 public:
  TreeSearch(const wire::SearchFiles& request, Glob glob, std::optional<Regex> regex)
      : findings(request),
        honours_git_(!request.include_ignored),
        glob_(std::move(glob)),
        regex_(std::move(regex)) {}

  Result<> search_file(const std::string& path, const std::string& shown) {
    if (!regex_) {
      findings.add({shown});
      return {};
    }
    const auto file = open_regular(path);
    if (file) return findings.add_matches(*regex_, *file, shown);
    ++findings.reply.unreadable;
    return {};
  }

  Result<> search_tree(const std::filesystem::path& real) {
    // The rules above count from the repository's top, unless they ignore what was asked for.
    for (const auto& name : real.relative_path()) {
      if (exists("/" + top_ + ".git")) rules_ = {};
      read_rules(top_);
      if (rules_.ignores(top_ + name.string(), true)) rules_ = {};
      top_ += name.string() + "/";
    }
    return search_folder(top_);
  }

  Findings findings;

 private:
  void read_rules(const std::string& folder) {
    if (!honours_git_) return;
    rules_.add(folder, text_of_file("/" + folder + ".git/info/exclude"));
    rules_.add(folder, text_of_file("/" + folder + ".gitignore"));
    if (const auto index = open_regular("/" + folder + ".git/index"))
      tracked_.add(folder, read_up_to(index->get(), 128 * mib, "").value_or(""));
  }

  Result<> search_folder(const std::string& folder, bool only_tracked = false) {
    const auto opened = open_file("/" + folder, O_DIRECTORY);
    if (!opened) {
      ++findings.reply.unreadable;
      return {};
    }
    const std::size_t rules_above = rules_.size();
    read_rules(folder);
    for (const auto& name : list_folder(*opened)) {
      if (findings.is_over()) break;
      const std::string path = folder + name;
      struct stat info{};
      if (name == ".git" || std::ranges::count(passed_over, path) > 0 ||
          ::fstatat(opened->get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
        continue;
      const bool is_ignored = only_tracked || rules_.ignores(path, S_ISDIR(info.st_mode));
      if (is_ignored && !tracked_.holds(path)) {
        ++findings.reply.ignored;
      } else if (S_ISDIR(info.st_mode)) {
        RETURN_IF_ERROR(search_folder(path + "/", is_ignored));
      } else if (const std::string shown = path.substr(top_.size());
                 (S_ISREG(info.st_mode) || !regex_) && glob_.matches(shown)) {
        RETURN_IF_ERROR(search_file("/" + path, shown));
      }
    }
    rules_.truncate(rules_above);
    return {};
  }

  // When the root is searched. The last is another name of the workspace.
  static constexpr std::array<std::string_view, 5> passed_over{"proc", "sys", "dev", ".paddock",
                                                               "work"};
  bool honours_git_;
  Glob glob_;
  std::optional<Regex> regex_;
  std::string top_;
  IgnoreRules rules_;
  TrackedFiles tracked_;
};

// Writes a message's JSON on a line, and then its bytes.
[[noreturn]] void search_and_exit(const wire::SearchFiles& request,
                                  const std::optional<Account>& account, int output) {
  ::dup2(output, STDOUT_FILENO);
  ::close_range(STDERR_FILENO + 1, ~0U, 0);
  ::prctl(PR_SET_NAME, "paddock-search");
  std::ignore = write_control("/proc/self/oom_score_adj", "1000");
  ::alarm(wire::search_seconds + 5);
  const auto reply = as_account(account, [&] { return search(request); });
  const wire::Message message =
      reply ? wire::pack("reply", *reply)
            : wire::Message{json::object{{"error", encode_error(reply.error())}}};
  std::ignore = write_all(STDOUT_FILENO, to_text(message.head) + "\n" + message.attachments);
  ::_exit(0);
}

}  // namespace

Result<wire::SearchFiles::Reply> search(const wire::SearchFiles& request) {
  auto glob = Glob::parse(request.glob);
  if (!glob) return glob.error();
  std::optional<Regex> regex;
  if (!request.pattern.empty()) {
    auto compiled = Regex::compile(request.pattern, request.ignore_case);
    if (!compiled) return compiled.error();
    regex = std::move(*compiled);
  }
  const auto entry = perform(wire::StatFile{request.path});
  if (!entry) return entry.error();
  if (::faccessat(AT_FDCWD, request.path.c_str(), R_OK, AT_EACCESS) != 0)
    return os_error("search", request.path);

  TreeSearch tree(request, std::move(*glob), std::move(regex));
  std::error_code ignored;
  RETURN_IF_ERROR(entry->type == "directory"
                      ? tree.search_tree(std::filesystem::canonical(request.path, ignored))
                      : tree.search_file(request.path, ""));
  return std::move(tree.findings.reply);
}

Task<Result<wire::SearchFiles::Reply>> search_in_child(wire::SearchFiles request) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto pipe = make_pipe();
  if (!pipe) co_return pipe.error();
  const pid_t child = ::fork();
  if (child < 0) co_return os_error("start", "a search", "Kill a job to make room.");
  if (child == 0) search_and_exit(request, *account, pipe->write.get());

  pipe->write = Fd();
  Descriptor output(std::move(pipe->read));
  std::string bytes;
  while ((co_await output.read(bytes, chunk_bytes)).value_or(0) > 0) {
  }
  const std::size_t end = bytes.find('\n');
  if (end == std::string::npos) {
    co_return Error{Code::exhausted, "the search ran out of time or memory",
                    "Give a simpler pattern, a glob or a narrower path."};
  }
  const wire::Message message{parse_json(std::string_view(bytes).substr(0, end)).value_or(nullptr),
                              bytes.substr(end + 1)};
  if (const auto& error = member(message.head, "error"); !error.is_null())
    co_return decode_error(error);
  co_return wire::unpack<wire::SearchFiles::Reply>(message, "reply");
}

}  // namespace paddock::guest
