#include "server/backup_service.h"

#include <unistd.h>

#include <set>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/log.h"
#include "features/links/artifacts.h"

namespace paddock {
namespace {

using Statements = std::vector<Store::Statement>;

// Its record and its disk from one instant. One that runs comes back as after a reboot.
Task<Result<>> add_sandbox(Sandboxes& sandboxes, SandboxPtr sandbox, InstancePins& pins,
                           Statements& statements) {
  const auto lock = co_await SandboxLock::acquire(sandbox);
  if (!lock) co_return lock.error();
  SandboxRecord record = sandbox->record();
  if (!expect_settled(*sandbox)) co_return Result<>();

  const auto snapshot = co_await pins.claim();
  if (!snapshot) co_return snapshot.error();
  const std::string original = std::exchange(record.instance, *snapshot);
  for (const auto& needed : instances_of(record)) pins.hold(needed.first);
  for (Checkpoint& checkpoint : record.checkpoints) {
    if (checkpoint.source == original) checkpoint.source = *snapshot;
  }
  const auto copied =
      co_await sandboxes.hosts.local().copy({.from = original,
                                             .to = *snapshot,
                                             .memory = record.status != Status::running,
                                             .urgent = true});
  if (sandbox->deleting) co_return Result<>();
  // One whose disk is missing has nothing to lose, and must not keep the others from a backup.
  if (!copied && copied.error().code != Code::not_found)
    co_return copied.error().during("cannot take a snapshot of " + record.name);
  statements.push_back(saving_record(record));
  co_return Result<>();
}

Task<Result<>> add_volumes(Sandboxes& sandboxes, InstancePins& pins, Statements& statements) {
  const auto volumes = sandboxes.volumes.records().all();
  for (const auto& entry : volumes)
    pins.hold(entry.second.host == local_host ? entry.second.instance : "");
  for (auto [key, volume] : volumes) {
    if (volume.host != local_host) continue;
    const auto snapshot = co_await pins.claim();
    if (!snapshot) co_return snapshot.error();
    const auto copied = co_await sandboxes.hosts.local().copy(
        {.from = volume.instance, .to = *snapshot, .urgent = true});
    if (!copied)
      co_return copied.error().during("cannot take a snapshot of the volume " + volume.name);
    volume.instance = *snapshot;
    statements.push_back(sandboxes.volumes.records().saving(key.first, key.second, volume));
  }
  co_return Result<>();
}

Result<> add_artifacts(const Artifacts& artifacts, const std::string& folder,
                       Statements& statements) {
  RETURN_IF_ERROR(make_folder(folder, 0700));
  for (const auto& [id, artifact] : artifacts.all()) {
    if (::link(artifacts.file_of(id).c_str(), std::string(folder).append("/").append(id).c_str()) ==
        0) {
      statements.push_back(saving_artifact(artifact));
    } else if (errno != ENOENT) {
      return os_error("keep the artifact", id);
    }
  }
  return {};
}

Task<Result<>> take_snapshots(const BackupSources& sources, std::string folder,
                              InstancePins& pins) {
  Sandboxes& sandboxes = sources.sandboxes;
  CO_RETURN_IF_ERROR(make_folder(folder, 0700));
  // The records of other hosts' sandboxes stay as they are.
  Statements statements{
      {"DELETE FROM sandboxes WHERE json_extract(record, '$.host') IN ('', ?)", {local_host}},
      {"DELETE FROM records WHERE kind = 'volume' AND json_extract(record, '$.host') = ?",
       {local_host}},
      {"DELETE FROM images"},
      {"DELETE FROM artifacts"}};
  for (const auto& sandbox : sandboxes.registry.all()) {
    if (!sandboxes.capabilities_of(sandbox->record()).is_backed_up || sandbox->record().internal)
      continue;
    CO_RETURN_IF_ERROR(co_await add_sandbox(sandboxes, sandbox, pins, statements));
  }
  CO_RETURN_IF_ERROR(co_await add_volumes(sandboxes, pins, statements));
  for (const auto& [id, record] : sandboxes.images.all()) {
    CO_RETURN_IF_ERROR(sandboxes.images.hold(record.image, pins));
    statements.push_back(saving_image(record));
  }
  CO_RETURN_IF_ERROR(add_artifacts(sources.artifacts, folder + "/artifacts", statements));
  co_await sources.audit.settle();
  co_return co_await sources.store.copy_to(folder + "/paddock.db", std::move(statements));
}

Task<> attend(Descriptor& client, const BackupSources& sources, std::string folder) {
  InstancePins pins(sources.sandboxes.collector);
  const auto prepared = co_await take_snapshots(sources, std::move(folder), pins);
  const std::set<std::string> instances(pins.held().begin(), pins.held().end());
  const json::object answer =
      prepared ? json::object{{"machines", encode(Strings(instances.begin(), instances.end()))}}
               : json::object{{"error", encode_error(prepared.error())}};
  std::ignore = co_await client.write(to_text(answer) + "\n");
  for (std::string asked; prepared && co_await fill(client, asked, 1); asked.clear())
    std::ignore = co_await client.write(asked);
  co_await pins.release();
}

}  // namespace

Task<> serve_backups(Fd listener, BackupSources sources, std::string folder) {
  Descriptor socket(std::move(listener));
  folder += std::string("/") + backup_folder_name;
  while (true) {
    if (auto cleared = co_await sources.artifacts.disk().run([&] { return remove_tree(folder); });
        !cleared)
      log("{}", cleared.error().text());
    Descriptor client(co_await socket.accept());
    co_await attend(client, sources, folder);
  }
}

}  // namespace paddock
