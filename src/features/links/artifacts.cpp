#include "features/links/artifacts.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "base/log.h"
#include "os/atomic_file.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr std::int64_t max_artifact_bytes = 4 * gb;
constexpr std::int64_t max_total_bytes = 20 * gb;
constexpr std::size_t max_artifacts = 10'000;

// Writes what a guest sends, whose word on the size is not taken.
struct Copy {
  AtomicFile& draft;
  Workers& disk;
  std::int64_t& total_bytes;
  std::function<Result<>()> check_room;
  std::stop_source stop;
  std::int64_t bytes = 0;
  Result<> outcome;

  Task<> take(wire::Event event) {
    if (event.kind != "data" || !outcome) co_return;
    bytes += std::ssize(event.bytes.data);
    total_bytes += std::ssize(event.bytes.data);
    if (bytes > max_artifact_bytes || total_bytes > max_total_bytes) {
      outcome = Error{Code::too_large,
                      fmt::format("a kept file has up to {}, and all together {}",
                                  format_size(max_artifact_bytes), format_size(max_total_bytes)),
                      "Delete artifacts, or make a link without keep."};
    } else {
      outcome = co_await disk.run([&] {
        const auto room = check_room();
        return room ? draft.write(event.bytes.data) : room;
      });
    }
    if (!outcome) stop.request_stop();
  }
};

}  // namespace

void Artifact::describe(Fields<Artifact>& fields) {
  fields.required("id", &Artifact::id).id("art");
  fields.required("workspace", &Artifact::workspace);
  fields.required("sandbox", &Artifact::sandbox);
  fields.required("name", &Artifact::name);
  fields.required("size", &Artifact::size);
  fields.required("expires_unix_ms", &Artifact::expires_unix_ms);
  fields.optional("audience", &Artifact::audience);
  fields.optional("owner", &Artifact::owner);
}

Store::Statement saving_artifact(const Artifact& artifact) {
  return {"INSERT INTO artifacts (id, workspace, record) VALUES (?, ?, ?)",
          {artifact.id, artifact.workspace, to_text(encode(artifact))}};
}

std::vector<StoredItem> Artifacts::stored_in(const std::string& workspace) const {
  std::vector<StoredItem> items;
  for (const auto& [id, artifact] : by_id_) {
    if (artifact.workspace == workspace) {
      items.push_back({stored_kind::artifact, id,
                       artifact.owner.empty() ? artifact.audience : artifact.owner, artifact.size});
    }
  }
  return items;
}

Task<Result<>> Artifacts::load() {
  const auto rows = co_await store_.query({"SELECT id, record FROM artifacts"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    auto artifact = decode_text<Artifact>(row[1]);
    if (!artifact) co_return artifact.error().during("reading the record of " + row[0]);
    bytes_ += artifact->size;
    by_id_[row[0]] = std::move(*artifact);
  }
  for (const auto& name : list_folder(folder_)) {
    if (!by_id_.contains(name)) ::unlink(file_of(name).c_str());
  }
  co_return Result<>();
}

Task<> Artifacts::sweep() {
  for (;; co_await sleep_for(1s)) {
    Strings expired;
    for (const auto& [id, artifact] : by_id_) {
      if (artifact.expires_unix_ms <= unix_ms()) expired.push_back(id);
    }
    for (const auto& id : expired) {
      if (auto removed = co_await remove(id); !removed)
        log("cannot remove {}: {}", id, removed.error().cause);
    }
  }
}

Task<Result<std::int64_t>> Artifacts::copy(const SandboxHandle& handle, std::string path,
                                           std::string id, std::stop_token stop) {
  auto draft = AtomicFile::at(file_of(id), 0600);
  if (!draft) co_return draft.error();
  const auto check_room = [this]() -> Result<> {
    if (free_bytes(folder_) >= disk_reserve_) return {};
    return Error{
        Code::exhausted,
        "the machine is short of disk, and host.disk_reserve is " + format_size(disk_reserve_),
        short_of_disk_remedy};
  };
  Copy copy{*draft, disk_, bytes_, check_room};
  const std::stop_callback pass_on(stop, [&] { copy.stop.request_stop(); });
  const auto sent = co_await handle.ask(wire::SendFile{std::move(path)},
                                        {.deadline = after(1h),
                                         .stop = copy.stop.get_token(),
                                         .on_event = std::bind_front(&Copy::take, &copy),
                                         .max_reply_bytes = mib});
  bytes_ -= copy.bytes;
  if (!sent) co_return copy.outcome ? sent.error() : copy.outcome.error();
  auto done = copy.outcome ? draft->commit() : copy.outcome;
  if (done) {
    done = co_await disk_.run([&] {
      const auto synced = sync_path(file_of(id));
      return synced ? sync_with_folder(folder_) : synced;
    });
  }
  if (!done) co_return done.error();
  co_return copy.bytes;
}

Task<Result<Artifact>> Artifacts::keep(const SandboxHandle& handle, std::string path,
                                       std::int64_t expires_unix_ms, std::stop_token stop) {
  if (by_id_.size() >= max_artifacts)
    co_return Error{Code::exhausted, fmt::format("a gateway keeps at most {} files", max_artifacts),
                    "Delete artifacts."};
  const SandboxRecord& record = handle.sandbox()->record();
  Artifact artifact{
      new_id("art"),   record.workspace,  record.id,   path.substr(path.rfind('/') + 1), 0,
      expires_unix_ms, record.audience(), record.owner};
  const auto size = co_await copy(handle, path, artifact.id, std::move(stop));
  artifact.size = size.value_or(0);
  auto saved = size ? registry_.admit_more({artifact.workspace, artifact.owner},
                                           {.disk_bytes = artifact.size})
                    : size.error();
  const Store::Statement insert = saving_artifact(artifact);
  if (saved) saved = co_await store_.change({insert});
  if (!saved) {
    ::unlink(file_of(artifact.id).c_str());
    co_return saved.error();
  }
  bytes_ += artifact.size;
  co_return by_id_[artifact.id] = artifact;
}

Task<Result<>> Artifacts::remove(std::string id) {
  CO_RETURN_IF_ERROR(co_await store_.change({{"DELETE FROM artifacts WHERE id = ?", {id}}}));
  if (const auto entry = by_id_.extract(id)) bytes_ -= entry.mapped().size;
  co_return co_await disk_.run([&] { return remove_tree(file_of(id)); });
}

}  // namespace paddock
