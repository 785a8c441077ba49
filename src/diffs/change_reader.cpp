#include "diffs/change_reader.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

namespace paddock {

Result<> ChangeReader::begin(const TarEntry& entry) {
  content_ = nullptr;
  const bool is_link = entry.type == TarEntry::Type::symlink;
  const bool is_old = entry.path.starts_with("before/");
  if ((!is_link && entry.type != TarEntry::Type::file) ||
      (!is_old && !entry.path.starts_with("after/")))
    return Error{
        Code::unavailable, "the host sent " + quote(entry.path) + " as a changed file", {}};
  const std::string path = entry.path.substr(entry.path.find('/') + 1);
  bytes_ += std::min(entry.size, max_bytes_) + std::ssize(path) + std::ssize(entry.target) + 256;
  if (bytes_ > max_bytes_) {
    return Error{Code::too_large,
                 "with " + quote(path) + " the changed files are over " + format_size(max_bytes_),
                 "Name what is generated in a .gitignore, and download large files by themselves."};
  }
  Change& change = changes_[path];
  change.path.data = path;
  const char* file_mode = (entry.mode & S_IXUSR) != 0 ? "100755" : "100644";
  FileVersion& version =
      (is_old ? change.before : change.after).emplace(is_link ? "120000" : file_mode);
  content_ = &version.content.emplace(entry.target).data;
  content_->reserve(entry.size);
  return {};
}

Result<> ChangeReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto piece = parser_.take(bytes);
    if (!piece) return piece.error();
    if (const auto& entry = piece->entry) RETURN_IF_ERROR(begin(*entry));
    if (content_ != nullptr) content_->append(piece->content);
  }
  return {};
}

Result<std::vector<Change>> ChangeReader::finish() {
  RETURN_IF_ERROR(parser_.finish());
  std::vector<Change> changes;
  changes.reserve(changes_.size());
  for (auto& entry : changes_) changes.push_back(std::move(entry.second));
  return changes;
}

}  // namespace paddock
