#include "diffs/apply.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "archive/walk.h"
#include "base/stream.h"
#include "diffs/file_version.h"
#include "diffs/merge.h"

namespace paddock {
namespace {

// Past this many pairs of files, a rename counts as a deletion and an addition.
constexpr int max_rename_trials = 20'000;
constexpr double least_similarity = 0.5;

using Paths = std::set<std::string>;

double likeness(const Version& a, const Version& b) {
  if (!a.is_file() || 2 * std::min(a.info().st_size, b.info().st_size) <
                          std::max(a.info().st_size, b.info().st_size))
    return 0;
  if (a.same_content(b)) return a.info().st_size > 0 ? 2 : 0;
  const auto first = a.text();
  const auto second = b.text();
  return first && second ? similarity(*first, *second) : 0;
}

// The local mode, with the other side's change to it.
mode_t merged_mode(const Version& base, const Version& local, const Version& theirs) {
  if (!local.is_file()) return theirs.info().st_mode & 0777U;
  const mode_t mode = local.info().st_mode & 0777U;
  if (theirs.executable() == base.executable()) return mode;
  return theirs.executable() ? mode | ((mode & 0444U) >> 2U) : mode & ~0111U;
}

class Merge {
 public:
  Merge(const Fd& before, const Fd& after, const Fd& folder, std::string label)
      : before_(before), after_(after), folder_(folder), label_(std::move(label)) {}

  std::vector<AppliedChange> run(const Paths& old_paths, const Paths& new_paths) {
    std::ranges::set_difference(old_paths, new_paths, std::inserter(deleted_, deleted_.end()));
    std::ranges::set_difference(new_paths, old_paths, std::inserter(added_, added_.end()));
    find_renames();
    for (const auto& [to, from] : renamed_from_) record(to, move_along(from, to));
    // These first, since a folder may take the place of a file, or a file that of a folder.
    for (const auto& path : deleted_) record(path, remove(path));
    for (const auto& path : new_paths) record(path, update(path));
    std::ranges::sort(done_, {}, [](const AppliedChange& one) {
      return std::pair(std::string_view(one.path), one.change != "renamed");
    });
    return std::move(done_);
  }

 private:
  // With an empty `change` if there was nothing to do.
  using Outcome = Result<AppliedChange>;

  static Outcome did(std::string change, std::string note = {}) {
    return AppliedChange{"", std::move(change), std::move(note)};
  }

  void record(const std::string& path, Outcome outcome) {
    if (!outcome)
      outcome = AppliedChange{"", "conflict", "not applied: " + outcome.error().cause, false};
    outcome->path = path;
    if (!outcome->change.empty()) done_.push_back(std::move(*outcome));
  }

  // A rename matters only where a local edit must follow it, or did in an earlier merge.
  void find_renames() {
    for (const auto& from : deleted_) {
      const Version local(folder_, from);
      if (!local.is_file() || local.same_content({before_, from})) continue;
      const auto to = most_like({before_, from}, after_, added_);
      if (!to.empty() && Version(folder_, to).absent()) renamed_from_.emplace(to, from);
    }
    for (const auto& to : added_) {
      const Version local(folder_, to);
      if (!local.is_file() || local.same_content({after_, to})) continue;
      const auto from = most_like({after_, to}, before_, deleted_);
      if (!from.empty() && Version(folder_, from).absent()) renamed_from_.emplace(to, from);
    }
  }

  std::string most_like(const Version& file, const Fd& tree, const Paths& candidates) {
    std::string best;
    double best_score = least_similarity;
    for (const auto& path : candidates) {
      if (++rename_trials_ > max_rename_trials) break;
      if (const double score = likeness(file, {tree, path}); score > best_score) {
        best = path;
        best_score = score;
      }
    }
    return best;
  }

  struct Place {
    Folder folder;
    std::string name;
  };

  Result<Place> place_of(const std::string& path) const {
    Names names = split(path, '/');
    std::string name(names.back());
    names.pop_back();
    auto folder = open_confined(folder_, names, Symlinks::refused, IfMissing::create);
    if (!folder) return folder.error();
    return Place{std::move(*folder), std::move(name)};
  }

  Outcome move_along(const std::string& from, const std::string& to) {
    if (!Version(folder_, from).is_file() || !Version(folder_, to).absent()) return did("");
    const auto source = place_of(from);
    const auto target = place_of(to);
    if (!source || !target) return (source ? target : source).error();
    if (::renameat(source->folder->get(), source->name.c_str(), target->folder->get(),
                   target->name.c_str()) != 0) {
      return os_error("move", quote(from));
    }
    remove_empty_parents(from);
    return did("renamed", "from " + from + ", with your edits");
  }

  Outcome remove(const std::string& path) {
    const Version local(folder_, path);
    if (local.absent() || local.is_folder()) return did("");
    if (!local.same_content({before_, path}))
      return did("conflict", "deleted in " + label_ + " and changed here, so it stays");
    const auto place = place_of(path);
    if (!place) return place.error();
    if (::unlinkat(place->folder->get(), place->name.c_str(), 0) != 0)
      return os_error("delete", quote(path));
    remove_empty_parents(path);
    return did("deleted");
  }

  void remove_empty_parents(std::string path) const {
    while (path.find('/') != std::string::npos) {
      path.resize(path.rfind('/'));
      const auto place = place_of(path);
      if (!place || ::unlinkat(place->folder->get(), place->name.c_str(), AT_REMOVEDIR) != 0) break;
    }
  }

  // The local file or link that stands where `path` needs a folder. Empty if there is none.
  [[nodiscard]] std::string file_above(const std::string& path) const {
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const Version above(folder_, path.substr(0, end));
      if (!above.is_folder()) return above.absent() ? "" : path.substr(0, end);
    }
    return "";
  }

  Outcome update(const std::string& path) {
    const auto renamed = renamed_from_.find(path);
    const Version base =
        Version::without_folder(before_, renamed == renamed_from_.end() ? path : renamed->second);
    const Version local(folder_, path);
    const Version theirs(after_, path);
    if (const std::string blocker = file_above(path); !blocker.empty())
      return put_beside(path, blocker, theirs, blocker + " is not a folder here");
    const mode_t mode = merged_mode(base, local, theirs);
    const bool mode_stays =
        !local.is_file() || !theirs.is_file() || mode == (local.info().st_mode & 0777U);

    Result<> written;
    if (local.same_content(theirs) || (base.same_content(theirs) && !local.absent())) {
      if (mode_stays) return did("");
      written = write(path, local, mode);
    } else if (local.same_content(base)) {
      written = write(path, theirs, mode);
    } else {
      return combine(path, base, local, theirs);
    }
    return written ? did(local.absent() ? "added" : "modified") : written.error();
  }

  // Both sides have changed it.
  Outcome combine(const std::string& path, const Version& base, const Version& local,
                  const Version& theirs) {
    const auto old_text = base.absent() ? "" : base.text();
    const auto our_text = local.text();
    const auto their_text = theirs.text();
    if (!old_text || !our_text || !their_text)
      return put_beside(path, path, theirs, local.absent() ? "deleted here" : "changed here too");
    if (has_conflict_marks(*our_text, label_))
      return put_beside(path, path, theirs, "it still has conflict marks");

    const auto merged = is_merged_already(*old_text, *our_text, *their_text)
                            ? Result<MergedText>(MergedText{*our_text})
                            : merge_texts(*old_text, *our_text, *their_text, label_);
    if (!merged) return merged.error();
    const mode_t mode = merged_mode(base, local, theirs);
    if (merged->text == *our_text && mode == (local.info().st_mode & 0777U)) return did("");
    if (auto written =
            write(path, mode, [&](AtomicFile& draft) { return draft.write(merged->text); });
        !written)
      return written.error();
    return merged->conflicts ? did("conflict", "both versions are in it, between marks")
                             : did("merged");
  }

  // The label goes after `taken`, which is the path or a beginning of it.
  Outcome put_beside(const std::string& path, const std::string& taken, const Version& theirs,
                     std::string_view why) {
    const std::string rest = path.substr(taken.size());
    std::string beside = fmt::format("{}~{}{}", taken, label_, rest);
    const auto is_free = [&] {
      const Version there(folder_, beside);
      return theirs.same_content(there) ||
             (there.absent() && file_above(beside).size() < taken.size());
    };
    for (int number = 2; !is_free(); ++number)
      beside = fmt::format("{}~{}~{}{}", taken, label_, number, rest);
    RETURN_IF_ERROR(write(beside, theirs, theirs.info().st_mode & 0777U));
    return did("conflict", fmt::format("{}; the other version is {}", why, beside));
  }

  Result<> write(const std::string& path, const Version& content, mode_t mode) const {
    if (!content.is_link()) return write(path, mode, std::bind_front(&Version::copy_to, &content));
    const auto place = place_of(path);
    return place ? place_symlink(*place->folder, place->name, content.link_target())
                 : place.error();
  }

  Result<> write(const std::string& path, mode_t mode,
                 const std::function<Result<>(AtomicFile&)>& fill) const {
    const auto place = place_of(path);
    if (!place) return place.error();
    const Version old(folder_, path);
    auto draft =
        AtomicFile::begin(place->folder, place->name, quote(path), mode,
                          old.absent() ? Owner{} : Owner{old.info().st_uid, old.info().st_gid});
    if (!draft) return draft.error();
    RETURN_IF_ERROR(fill(*draft));
    return draft->commit();
  }

  const Fd& before_;
  const Fd& after_;
  const Fd& folder_;
  std::string label_;
  Paths deleted_;
  Paths added_;
  std::map<std::string, std::string> renamed_from_;
  int rename_trials_ = 0;
  std::vector<AppliedChange> done_;
};

}  // namespace

Result<Paths> files_in(const Fd& root) {
  Paths paths;
  const TreeItems next = walk_tree(Fd(::fcntl(root.get(), F_DUPFD_CLOEXEC, 0)));
  while (true) {
    const auto found = next();
    if (!found) return found.error();
    const std::optional<TreeItem>& item = *found;
    if (!item) return paths;
    if (!S_ISDIR(item->info.st_mode)) paths.insert(item->path);
  }
}

std::string conflict_fingerprint(const Fd& folder, const std::string& path,
                                 const std::string& label) {
  const Version file(folder, path);
  if (has_conflict_marks(file.text().value_or(""), label)) return "marks";
  const Version beside(folder, path + "~" + label);
  return fmt::format("{}.{} {}", file.info().st_mtim.tv_sec, file.info().st_mtim.tv_nsec,
                     beside.info().st_ino);
}

Result<std::vector<AppliedChange>> apply_changes(const Fd& before, const Fd& after,
                                                 const Fd& folder, const std::string& label) {
  const auto old_paths = files_in(before);
  const auto new_paths = files_in(after);
  if (!old_paths || !new_paths) return (old_paths ? new_paths : old_paths).error();
  return Merge(before, after, folder, label).run(*old_paths, *new_paths);
}

}  // namespace paddock
