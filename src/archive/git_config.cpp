#include "archive/git_config.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/units.h"

namespace paddock {
namespace {

// By section. A star stands for every key.
bool is_portable(const std::string& section, const std::string& key) {
  static const std::map<std::string_view, std::string_view> portable{
      {"core",
       "repositoryformatversion filemode bare worktree logallrefupdates autocrlf eol safecrlf "
       "hookspath sparsecheckout sparsecheckoutcone splitindex whitespace commentchar abbrev"},
      {"extensions", "*"},
      {"index", "*"},
      {"remote",
       "url pushurl fetch push mirror tagopt prune promisor partialclonefilter pushdefault"},
      {"branch", "remote pushremote merge rebase"},
      {"submodule", "url active branch ignore recurse"},
      {"user", "name email"},
      {"lfs", "repositoryformatversion url"},
      {"pull", "rebase ff"},
      {"push", "default autosetupremote followtags"},
      {"fetch", "prune"},
      {"merge", "ff conflictstyle"},
      {"rebase", "autosquash autostash updaterefs"},
      {"rerere", "enabled"},
      {"blame", "ignorerevsfile"}};
  const auto found = portable.find(section);
  return found != portable.end() &&
         (found->second == "*" || std::ranges::count(split(found->second, ' '), key) > 0);
}

// Up to the first of `ends` that stands outside quotes, or to the end of the line. A backslash
// takes the next character along, even the end of a line.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  std::size_t at = 0;
  for (bool quoted = false; at < text.size() && text[at] != '\n' &&
                            (quoted || ends.find(text[at]) == std::string_view::npos);
       ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
  }
  const auto taken = text.substr(0, at);
  text.remove_prefix(taken.size());
  return taken;
}

std::string without_credentials(std::string_view line) {
  std::string text(line);
  for (const std::string_view continuation : {"\\\r\n", "\\\n"}) {
    for (auto at = text.find(continuation); at != std::string::npos;
         at = text.find(continuation, at))
      text.erase(at, continuation.size());
  }
  const auto scheme = text.find("://");
  if (scheme == std::string::npos) return text;
  const std::size_t start = scheme + 3;
  const auto end_of_url = [&] { return std::min(text.find('"', start), text.size()); };
  // A password may hold a slash, but only a path may hold an @ after a host without a colon.
  const auto slash = std::min(text.find('/', start), end_of_url());
  const auto at = text.rfind('@', text.find(':', start) < slash ? end_of_url() : slash);
  if (at != std::string::npos && at >= start) {
    const bool needs_user = text.substr(0, scheme).ends_with("ssh");
    const auto secret = needs_user ? std::min(text.find(':', start), at) : start;
    text.erase(secret, at - secret + (needs_user ? 0 : 1));
  }
  if (const auto query = text.find('?', start); query < end_of_url())
    text.erase(query, end_of_url() - query);
  return text;
}

bool is_git_config(const TarEntry& entry) {
  const Names names = split(entry.path, '/');
  return entry.type == TarEntry::Type::file && std::ranges::count(names, ".git") > 0 &&
         (names.back() == "config" || names.back() == "config.worktree");
}

// A branch can be named config too, and a submodule can lie in a folder named refs. So only the
// content tells a config from a ref or its log.
bool is_ref_or_reflog(std::string_view content) {
  constexpr std::size_t hash_length = 40;
  return content.starts_with("ref: ") ||
         content.find_first_not_of("0123456789abcdef") >= hash_length;
}

bool is_portable_git_folder(std::string_view name) {
  constexpr std::string_view folders =
      "objects refs info hooks logs lfs rr-cache reftable rebase-merge rebase-apply sequencer";
  return std::ranges::count(split(folders, ' '), name) > 0;
}

// Submodules and worktrees have repositories of their own below .git, at any depth.
bool is_stray_git_file(const TarEntry& entry) {
  const Names names = split(entry.path, '/');
  auto below = std::ranges::find(names | std::views::reverse, ".git").base();
  if (entry.type != TarEntry::Type::file || below == names.begin() || below == names.end())
    return false;
  // What follows is a name of the user's choice.
  if (names.end() - below > 2 && (*below == "modules" || *below == "worktrees")) below += 2;
  return std::none_of(below, names.end() - 1, is_portable_git_folder) &&
         names.back() != "commondir" && names.back() != "gitdir" && !is_git_config(entry) &&
         !is_portable_git_entry(names.back());
}

}  // namespace

bool is_portable_git_entry(std::string_view name) {
  // Such as HEAD and MERGE_MSG.
  const bool is_state =
      name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos;
  return (is_state && name != "FETCH_HEAD") || name.starts_with("sharedindex.") ||
         is_portable_git_folder(name) ||
         std::ranges::count(split("packed-refs shallow description index", ' '), name) > 0;
}

std::string portable_git_config(std::string_view text, const Names& left_out) {
  text = without_byte_order_mark(text);
  std::string config;
  std::string section;
  std::string heading;  // Until the section's first setting is written.
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.starts_with('[')) {
      heading = without_credentials(take_until(text, "]"));
      section = lowercase(std::string_view(heading).substr(1, heading.find_first_of(" \t.") - 1));
      const bool is_closed = text.starts_with(']');
      text.remove_prefix(is_closed ? 1 : 0);
      heading += text.starts_with('\n') || text.starts_with('\r') ? "]\n" : "]";
      if (!is_closed) section.clear();
      continue;
    }
    const std::string_view setting = take_until(text, "#;");
    text.remove_prefix(std::min(text.find('\n'), text.size()));
    const std::string key = lowercase(setting.substr(0, setting.find_first_of(" \t\r=")));
    if (key.empty() || !is_portable(section, key) ||
        std::ranges::count(left_out, std::string(section).append(".").append(key)) > 0)
      continue;
    config +=
        std::exchange(heading, {}) + without_credentials(setting) + (text.empty() ? "" : "\n");
  }
  return config;
}

Result<std::string> GitConfigFilter::pass(std::string_view bytes) {
  std::string passed;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const auto piece = parser_.take(bytes);
    if (!piece) return piece.error();
    const std::string_view taken = before.substr(0, before.size() - bytes.size());
    if (blanks_) {
      passed.append(taken.size(), '\n');
    } else {
      (config_ ? *config_ : passed) += taken;
    }
    if (piece->entry) blanks_ = is_stray_git_file(*piece->entry);
    if (piece->entry_ends) blanks_ = false;
    if (const auto& entry = piece->entry; entry && is_git_config(*entry)) {
      if (entry->size > 16 * mib)
        return Error{Code::too_large, quote(entry->path) + " is over 16 MiB", "Shorten it."};
      config_.emplace();
    }
    if (!config_ || !piece->entry_ends) continue;
    // Its size has been sent already.
    std::string portable = is_ref_or_reflog(*config_) ? *config_ : portable_git_config(*config_);
    portable.resize(config_->size(), '\n');
    passed += portable;
    config_.reset();
  }
  return passed;
}

}  // namespace paddock
