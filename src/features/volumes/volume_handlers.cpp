#include "features/volumes/volume_handlers.h"

#include "api/volumes.h"

namespace paddock {
namespace {

class VolumeHandlers {
 public:
  VolumeHandlers(Volumes& volumes, Hosts& hosts) : volumes_(volumes), hosts_(hosts) {}

  Task<Result<api::VolumeView>> run(Call& call, api::CreateVolume args) const {
    const auto volume =
        co_await volumes_.create(call.caller, {.name = args.name,
                                               .host = args.host.empty() ? local_host : args.host,
                                               .bytes = args.size_bytes});
    if (!volume) co_return volume.error();
    co_return volume_view(call, *volume);
  }

  Task<Result<api::ListVolumes::Reply>> run(Call& call, api::ListVolumes /*args*/) const {
    api::ListVolumes::Reply reply;
    for (const VolumeRecord& volume : volumes_.records().list(call.caller.workspace)) {
      reply.volumes.push_back(volume_view(call, volume));
      const SandboxRecord place{.workspace = call.caller.workspace, .host = volume.host};
      if (const HostCapabilities& host = hosts_.capabilities_of(place);
          host.containers || !host.limits_disk)
        continue;
      if (const auto now = co_await hosts_.of(place).statistics(volume.instance))
        reply.volumes.back().used_bytes = now->disk_bytes;
    }
    co_return reply;
  }

  Task<Result<api::VolumeView>> run(Call& call, api::DeleteVolume args) const {
    const auto volume = co_await volumes_.remove(call.caller.workspace, args.name);
    if (!volume) co_return volume.error();
    co_return volume_view(call, *volume);
  }

 private:
  api::VolumeView volume_view(const Call& call, const VolumeRecord& volume) const {
    return {.name = volume.name,
            .host = volume.host,
            .size_bytes = volume.bytes,
            .sandboxes = std::ssize(volumes_.users_of(call.caller.workspace, volume.name)),
            .owner = volume.owner,
            .created_at = format_time(volume.created_unix_ms)};
  }

  Volumes& volumes_;
  Hosts& hosts_;
};

}  // namespace

void register_volume_handlers(Dispatcher& dispatcher, Volumes& volumes, Hosts& hosts) {
  dispatcher.add(api::VolumeOperations{}, VolumeHandlers(volumes, hosts));
}

}  // namespace paddock
