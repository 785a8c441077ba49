#include "frontends/e2b/uploads.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "frontends/e2b/gunzip.h"

namespace paddock::e2b {
namespace {

constexpr auto upload_purpose = "e2b-upload";
// As long as the SDKs allow for the other uploads of the same build.
constexpr Milliseconds lifetime = 1h;
constexpr std::ptrdiff_t max_uploads = 500;   // In a workspace.
constexpr std::int64_t max_bytes = 20 * gib;  // Of them all.

struct FileReader {
  Task<Result<std::string>> next() {
    std::string piece(4 * chunk_bytes, '\0');
    const ssize_t count = ::pread(file->get(), piece.data(), piece.size(), offset);
    if (count < 0) co_return os_error("read", "the upload");
    offset += count;
    piece.resize(count);
    co_return piece;
  }

  Uploads::File file;
  off_t offset = 0;
};

}  // namespace

Uploads::File Uploads::find(const Caller& caller, const std::string& hash) {
  const auto found = all_.find({caller.workspace, caller.person, hash});
  if (found == all_.end()) return nullptr;
  found->second.kept_until = after(lifetime);
  return found->second.file;
}

std::string Uploads::path_for(const Caller& caller, const std::string& hash) const {
  json::object claims = services_.accounts.claims_of(caller);
  claims["hash"] = hash;
  return fmt::format(
      "/{}/{}", upload_segment,
      services_.signer.sign(upload_purpose, std::move(claims), unix_ms() + lifetime.count()));
}

Task<Result<>> Uploads::receive(http::Exchange& exchange, std::string token) {
  const auto claims = services_.signer.verify(upload_purpose, token, unix_ms());
  const auto caller = claims ? services_.accounts.caller_in(*claims) : claims.error();
  if (!caller) co_return caller.error();
  std::ptrdiff_t count = 0;
  std::int64_t bytes = 0;
  for (const auto& [key, upload] : all_) {
    if (std::get<0>(key) != caller->workspace) continue;
    ++count;
    bytes += ::lseek(upload.file->get(), 0, SEEK_END);
  }

  auto file = open_file(folder_, O_TMPFILE | O_RDWR);
  if (!file) co_return file.error();
  while (true) {
    const auto piece = co_await exchange.read_some();
    if (!piece) co_return piece.error();
    if (piece->empty()) break;
    bytes += std::ssize(*piece);
    if (count >= max_uploads || bytes > max_bytes)
      co_return Error{Code::exhausted,
                      "a workspace's builds upload at most 500 archives and 20 GiB in an hour",
                      "Copy less, or try again later."};
    if (free_bytes(folder_) < disk_reserve_ + std::ssize(*piece))
      co_return Error{Code::exhausted, "the machine is short of disk", short_of_disk_remedy};
    CO_RETURN_IF_ERROR(write_all(file->get(), *piece, "the upload"));
  }
  all_[{caller->workspace, caller->person, text_in(*claims, "hash")}] = {
      std::make_shared<const Fd>(std::move(*file)), after(lifetime)};
  co_return Result<>();
}

void Uploads::forget_old() {
  const bool is_short = !all_.empty() && free_bytes(folder_) < disk_reserve_;
  std::erase_if(
      all_, [&](const auto& entry) { return is_short || Clock::now() > entry.second.kept_until; });
}

Source Uploads::content_of(File file) {
  // The SDKs compress it unless they are told not to, and do not say which.
  std::string start(2, '\0');
  std::ignore = ::pread(file->get(), start.data(), start.size(), 0);
  Source bytes = std::bind_front(&FileReader::next, std::make_shared<FileReader>(std::move(file)));
  return start == "\x1f\x8b" ? gunzipped(std::move(bytes)) : bytes;
}

}  // namespace paddock::e2b
