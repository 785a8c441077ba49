#include "archive/compare.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

#include "archive/ignore_process.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

namespace paddock {
namespace {

constexpr std::size_t max_compared_depth = 100;
constexpr std::int64_t max_content_bytes = mib;
constexpr std::int64_t max_total_bytes = 4 * mib;
constexpr std::size_t path_bytes_per_change = 400;
constexpr std::int64_t max_index_bytes = 128 * mib;
constexpr auto time_limit = 2min;
const std::string index_name = "index";

// A name in a folder, either of which may not exist.
struct Entry {
  const Fd& folder;
  const std::string& name;
  struct stat info{};

  Entry(const Fd& parent, const std::string& entry_name) : folder(parent), name(entry_name) {
    if (::fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) info.st_mode = 0;
  }

  [[nodiscard]] bool is_folder() const { return S_ISDIR(info.st_mode); }
  [[nodiscard]] Fd open_folder() const {
    return is_folder() ? open_beneath(folder, name, O_DIRECTORY) : Fd();
  }
  [[nodiscard]] Fd open_file() const {
    return S_ISREG(info.st_mode) ? open_beneath(folder, name, 0) : Fd();
  }

  // Empty for what git does not track.
  [[nodiscard]] std::string mode() const {
    if (S_ISLNK(info.st_mode)) return "120000";
    if (!S_ISREG(info.st_mode)) return "";
    return (info.st_mode & S_IXUSR) != 0 ? "100755" : "100644";
  }

  [[nodiscard]] Result<std::string> content() const {
    if (S_ISLNK(info.st_mode)) return read_link(folder, name);
    return read_up_to(open_file().get(), max_content_bytes, name);
  }
};

// A snapshot keeps a file's inode and change time, and nobody can set either. Two forks can write
// small files within one tick of the clock, so only large ones are spared the reading.
bool untouched(const struct stat& a, const struct stat& b) {
  return a.st_size > max_content_bytes && a.st_ino == b.st_ino &&
         a.st_ctim.tv_sec == b.st_ctim.tv_sec && a.st_ctim.tv_nsec == b.st_ctim.tv_nsec;
}

std::string text_of(const Fd& folder, const std::string& name) {
  const Entry entry(folder, name);
  return S_ISREG(entry.info.st_mode) ? entry.content().value_or("") : "";
}

std::string index_of(const Fd& folder) {
  const Fd git = open_beneath(folder, ".git", O_DIRECTORY);
  if (!git) return "";
  return read_up_to(Entry(git, index_name).open_file().get(), max_index_bytes, "").value_or("");
}

// How much of a folder is looked at.
enum class Sight : std::uint8_t { all, not_ignored, only_tracked };

class Comparer {
 public:
  Comparer(const Comparison& how, const IgnoreProcess& ignored, Changes& found)
      : how_(how), ignored_(ignored), found_(found) {}

  Result<> folder(const Fd& before, const Fd& after, const std::string& path, std::size_t depth,
                  Sight sight) {
    const Fd& current = after ? after : before;
    const IgnoreQuery query{path,
                            text_of(open_beneath(current, ".git/info", O_DIRECTORY), "exclude"),
                            text_of(current, ".gitignore"),
                            index_of(before),
                            index_of(after),
                            names(before, after, depth)};
    const auto verdicts = ignored_.judge(query, deadline_);
    if (!verdicts) return verdicts.error();

    for (std::size_t index = 0; index < query.names.size() && !found_.truncated; ++index) {
      const std::string& name = query.names[index];
      RETURN_IF_ERROR(
          entry({before, name}, {after, name}, path + name, depth, sight, (*verdicts)[index]));
    }
    return {};
  }

 private:
  [[nodiscard]] std::vector<std::string> names(const Fd& before, const Fd& after,
                                               std::size_t depth) const {
    if (depth < how_.focus.size()) return {std::string(how_.focus[depth])};
    std::vector<std::string> all;
    std::ranges::set_union(list_folder(before), list_folder(after), std::back_inserter(all));
    if (depth == 0) {
      std::erase_if(all,
                    [&](const auto& name) { return std::ranges::count(how_.hidden, name) > 0; });
    }
    return all;
  }

  Result<> entry(const Entry& before, const Entry& after, const std::string& path,
                 std::size_t depth, Sight sight, IgnoreVerdict verdict) {
    if (Clock::now() > deadline_) return too_slow();
    const bool is_folder = before.is_folder() || after.is_folder();
    const bool in_focus = depth < how_.focus.size();
    const bool is_git = before.name == ".git";
    const bool ignored = is_folder ? verdict.ignored_as_folder : verdict.ignored_as_file;
    if (sight == Sight::only_tracked || (sight == Sight::not_ignored && (is_git || ignored))) {
      if (!in_focus && (is_git || !verdict.tracked)) return {};
      sight = in_focus ? Sight::all : Sight::only_tracked;
    }

    if (depth + 1 >= how_.focus.size()) {
      const auto same = same_file(before, after);
      if (!same) return same.error();
      if (!*same) note(before, after, path);
    }
    if (!is_folder) return {};
    if (depth == max_compared_depth) {
      return Error{Code::too_large, quote(path) + " is more than 100 folders deep",
                   "Compare another path."};
    }
    return folder(before.open_folder(), after.open_folder(), path + "/", depth + 1, sight);
  }

  Result<bool> same_file(const Entry& a, const Entry& b) const {
    if (a.mode() != b.mode()) return false;
    if (a.mode().empty()) return true;
    if (a.info.st_size != b.info.st_size) return false;
    if (S_ISLNK(a.info.st_mode)) return a.content().value_or("") == b.content().value_or("");
    if (untouched(a.info, b.info)) return true;

    const std::array files{a.open_file(), b.open_file()};
    while (Clock::now() < deadline_) {
      const auto first = read_up_to(files[0].get(), mib, a.name);
      const auto second = read_up_to(files[1].get(), mib, b.name);
      if (!first || !second) return (first ? second : first).error();
      if (*first != *second || first->size() < mib) return *first == *second;
    }
    return too_slow();
  }

  void note(const Entry& before, const Entry& after, const std::string& path) {
    path_bytes_ += path.size();
    found_.truncated = found_.changes.size() == how_.max_changes ||
                       path_bytes_ > how_.max_changes * path_bytes_per_change;
    if (!found_.truncated)
      found_.changes.push_back({{how_.prefix + path}, version(before), version(after)});
  }

  std::optional<FileVersion> version(const Entry& entry) {
    if (entry.mode().empty()) return std::nullopt;
    FileVersion version{.mode = entry.mode()};
    const auto size = entry.info.st_size;
    if (how_.with_content && size <= max_content_bytes &&
        content_bytes_ + size <= max_total_bytes) {
      content_bytes_ += size;
      if (auto content = entry.content()) version.content = Bytes{std::move(*content)};
    }
    return version;
  }

  static Error too_slow() {
    return {Code::exhausted, "comparing takes more than two minutes", "Give a narrower path."};
  }

  const Comparison& how_;
  const IgnoreProcess& ignored_;
  Changes& found_;
  Deadline deadline_ = after(time_limit);
  std::int64_t content_bytes_ = 0;
  std::size_t path_bytes_ = 0;
};

}  // namespace

Result<> compare_trees(const Fd& before, const Fd& after, const Comparison& how, Changes& found) {
  const auto ignored = IgnoreProcess::start(program_beside_ours("paddock-guest"));
  if (!ignored) return ignored.error();
  return Comparer(how, *ignored, found).folder(before, after, "", 0, Sight::not_ignored);
}

}  // namespace paddock
