#include "hosts/local/local_host.h"

#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/workers.h"
#include "builtin_images/image_cache.h"
#include "hosts/local/capacity_check.h"
#include "hosts/local/changes.h"
#include "hosts/local/criu_trial.h"
#include "hosts/local/dumps.h"
#include "hosts/local/instances.h"
#include "hosts/local/kept_images.h"
#include "hosts/local/runtime.h"
#include "hosts/local/snapshot_diff.h"
#include "hosts/send_tree.h"

namespace paddock {
namespace {

Task<> send(wire::EventSink sink, wire::Event event) { co_await sink(std::move(event)); }

// What an instance takes before its programs do.
constexpr std::int64_t boot_bytes = 4 * mib;

struct Parts {
  Fd lock;
  std::shared_ptr<FolderGrants> grants;
  std::unique_ptr<Pool> pool;
  std::unique_ptr<KeptImages> images;
  std::unique_ptr<SharedMemory> shared_memory;
  std::unique_ptr<Instances> instances;
  std::unique_ptr<CapacityCheck> room;
};

// Moves the blocking work of its parts off the event loop, and asks `CapacityCheck` before it.
class LocalHost final : public Host {
 public:
  LocalHost(HostCapabilities capabilities, Parts parts)
      : capabilities_(std::move(capabilities)),
        lock_(std::move(parts.lock)),
        grants_(std::move(parts.grants)),
        pool_(std::move(parts.pool)),
        images_(std::move(parts.images)),
        shared_memory_(std::move(parts.shared_memory)),
        instances_(std::move(parts.instances)),
        capacity_check_(std::move(parts.room)) {
    spawn(keep_room());
    spawn(give_room_back());
    spawn(tend_shared_memory());
  }

  Task<Result<HostCapabilities>> capabilities() override { co_return capabilities_; }

  Task<Result<std::optional<Image>>> find_image(std::string name) override {
    co_return co_await quick_.run([&] { return images_->find(name); });
  }

  Task<Result<Image>> build_image(std::string name, bool again, wire::EventSink progress) override {
    const auto post = poster();
    const auto tell = [&](std::string_view line) {
      post([progress, text = std::string(line)] { spawn(send(progress, {"progress", {text}})); });
    };
    co_return co_await builder_.run([&]() -> Result<Image> {
      const auto built = images_->find(name).value_or(std::nullopt);
      return built && !again ? *built : images_->cache().build(name, again, tell);
    });
  }

  Task<Result<>> create(InstanceSpec spec) override {
    co_return co_await changes_.run(slow_, spec.instance, "", [&](const std::stop_token& stop) {
      const auto room = capacity_check_->expect_room_for_a_disk();
      const auto claim =
          room ? claim_disk(spec.snapshot.empty() ? 0 : copy_bytes(spec.snapshot), stop)
               : room.error();
      return claim ? instances_->create(spec) : claim.error();
    });
  }

  Task<Result<>> create_volume(InstanceId volume, std::int64_t bytes) override {
    co_return co_await changes_.run(slow_, volume, "", [&](const std::stop_token& /*stop*/) {
      const auto room = capacity_check_->expect_room_for_a_disk();
      return room ? instances_->create_volume(volume, bytes) : room;
    });
  }

  Task<Result<>> resize(InstanceId instance, Limits limits) override {
    co_return co_await changes_.run(slow_, instance, "", [&](const std::stop_token& /*stop*/) {
      return instances_->resize(instance, limits);
    });
  }

  Task<Result<bool>> start(InstanceId instance, std::optional<InstanceSettings> settings) override {
    co_return co_await changes_.run(slow_, instance, "", [&](const std::stop_token& stop) {
      return admit_and_start(instance, settings, stop);
    });
  }

  Task<Result<std::shared_ptr<Stream>>> connect(InstanceId instance,
                                                std::string hostname) override {
    auto socket = co_await quick_.run([&] { return instances_->connect(instance, hostname); });
    if (!socket) co_return socket.error();
    co_return std::make_shared<Descriptor>(std::move(*socket));
  }

  Task<Result<>> stop(StopSpec spec) override {
    co_return co_await changes_.run(slow_, spec.instance, "", [&](const std::stop_token& stop) {
      const auto claim = claim_disk(dump_bytes(spec.instance, spec.memory), stop);
      return claim ? instances_->stop(spec, options_for(stop)) : claim.error();
    });
  }

  Task<Result<bool>> copy(CopySpec spec) override {
    co_return co_await changes_.run(slow_, spec.from, spec.to, [&](const std::stop_token& stop) {
      const auto room = spec.urgent ? Result<>() : capacity_check_->expect_room_for_a_disk();
      const auto claim =
          room ? claim_disk(copy_bytes(spec.from) + dump_bytes(spec.from, spec.memory), stop)
               : room.error();
      return claim ? instances_->copy(spec, options_for(stop)) : claim.error();
    });
  }

  Task<Result<Changes>> diff(DiffSpec spec) override {
    co_return co_await readers_.run([&] { return diff_snapshots(spec); });
  }

  Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink,
                                std::stop_token stop) override {
    auto items = co_await readers_.run([&] { return changed_files(spec); });
    co_return co_await send_tree(std::move(items), slow_, std::move(sink), std::move(stop));
  }

  Task<Result<>> make_root(InstanceId instance) override {
    co_return co_await changes_.run(readers_, instance, "", [&](const std::stop_token& stop) {
      const InstanceFiles files(instance);
      const auto claim = claim_disk(tree_bytes(files.disk()), stop);
      return claim ? files.make_root(stop) : claim.error();
    });
  }

  Task<Result<>> destroy(InstanceId instance) override {
    co_return co_await changes_.destroy(destroyers_, instance,
                                        [&] { return instances_->destroy(instance); });
  }

  Task<Result<std::vector<InstanceState>>> list() override {
    co_return co_await slow_.run([&] { return instances_->list(); });
  }

  Task<Result<Statistics>> statistics(InstanceId instance) override {
    co_return co_await quick_.run([&] { return instances_->statistics(instance); });
  }

  Task<Result<std::int64_t>> measure(SnapshotId snapshot) override {
    co_return co_await readers_.run([&] { return tree_bytes(InstanceFiles(snapshot).disk()); });
  }

  Task<Result<Capacity>> capacity() override {
    co_return co_await quick_.run([&] { return capacity_check_->capacity(); });
  }

 private:
  Result<bool> admit_and_start(const InstanceId& instance,
                               const std::optional<InstanceSettings>& settings,
                               const std::stop_token& stop) {
    const auto claim_memory = [&](std::int64_t bytes) {
      return capacity_check_->claim_memory(bytes + boot_bytes, stop);
    };
    Result<SharedMemory::Holder> holder;
    if (settings)
      holder =
          shared_memory_->holder_for(instance, settings->limits.memory_bytes, claim_memory, stop);
    if (!holder) return holder.error();
    const auto claim = claim_memory(*holder ? shared_memory_->bytes_to_load(instance)
                                            : dumps::memory_bytes(instance));
    return claim ? instances_->start(instance, settings, stop, *holder) : claim.error();
  }

  std::int64_t dump_bytes(const InstanceId& instance, bool memory) {
    return memory ? instances_->unsaved_bytes(instance) : 0;
  }

  std::int64_t copy_bytes(const InstanceId& instance) {
    return pool_->copy_bytes(InstanceFiles(instance).disk());
  }

  // What writes nothing goes ahead on a full disk too.
  Result<CapacityCheck::Claim> claim_disk(std::int64_t bytes, const std::stop_token& stop) {
    return bytes == 0 ? CapacityCheck::Claim() : capacity_check_->claim_disk(bytes, stop);
  }

  ChangeOptions options_for(const std::stop_token& stop) {
    return {stop, [this] { return capacity_check_->expect_disk_reserve(); }};
  }

  Task<> keep_room() {
    while (true) {
      const auto kept = co_await upkeep_.run([&] {
        capacity_check_->drop_caches_if_short();
        const auto limited = capacity_check_->enforce_memory_limit();
        const auto grown = pool_->make_room();
        return limited ? grown : limited;
      });
      if (!kept && kept.error().cause != last_trouble_) log("{}", kept.error().text());
      last_trouble_ = kept ? "" : kept.error().cause;
      co_await sleep_for(250ms);
    }
  }

  Task<> tend_shared_memory() {
    for (;; co_await sleep_for(250ms)) {
      co_await upkeep_.run([&] {
        shared_memory_->tend();
        return true;
      });
    }
  }

  Task<> give_room_back() {
    while (true) {
      const auto more = co_await upkeep_.run([&] { return pool_->give_back(); });
      if (!more) log("{}", more.error().text());
      if (!more || !*more) co_await sleep_for(more ? 1s : 15s);
    }
  }

  HostCapabilities capabilities_;
  Fd lock_;
  std::shared_ptr<FolderGrants> grants_;
  std::unique_ptr<Pool> pool_;
  std::unique_ptr<KeptImages> images_;
  std::unique_ptr<SharedMemory> shared_memory_;
  std::unique_ptr<Instances> instances_;
  std::unique_ptr<CapacityCheck> capacity_check_;
  InstanceChanges changes_;
  std::string last_trouble_;
  // Apart, so that a queue of starts or a build never holds up a running sandbox's command.
  Workers quick_{3};
  Workers slow_{std::clamp(2 * std::thread::hardware_concurrency(), 8U, 32U)};
  Workers destroyers_{4};
  Workers upkeep_{3};
  Workers readers_{2};
  Workers builder_{1};
};

}  // namespace

Result<std::unique_ptr<Host>> open_local_host(const std::string& folder, const std::string& cache,
                                              const LocalHostSettings& settings,
                                              std::shared_ptr<FolderGrants> grants) {
  auto lock = lock_host_folder(folder);
  if (!lock) return lock.error();
  RETURN_IF_ERROR(enter_private_mounts());
  RETURN_IF_ERROR(prepare_runtime());

  remove_drafts(folder);
  const auto guest = install_guest(folder, program_beside_ours("paddock-guest"));
  if (!guest) return guest.error();

  RETURN_IF_ERROR(bind_folder(folder, host_folder_path));
  for (const auto& path : {dumps_path, earlier_dumps_path, folder + "/roots"})
    RETURN_IF_ERROR(make_folder(path));
  RETURN_IF_ERROR(bind_folder(folder + "/roots", roots_path));

  auto storage = open_pool(folder, settings);
  if (!storage) return storage.error();
  RETURN_IF_ERROR(make_folder(instances_path));
  auto images = std::make_unique<KeptImages>(folder, storage->layout.instance, ImageCache(cache),
                                             settings.disk_reserve);
  RETURN_IF_ERROR(images->open());
  // From here on, instances are fitted to the images' new place.
  if (std::exchange(storage->layout.version, HostLayout::current_version) <
      HostLayout::current_version) {
    RETURN_IF_ERROR(write_host_layout(folder, storage->layout));
  }

  CgroupRoots cgroups(folder + "/cgroups.json");
  RETURN_IF_ERROR(cgroups.establish(storage->layout.instance));

  HostCapabilities capabilities{.region = settings.region,
                                .storage = storage->layout.storage,
                                .cgroups = cgroups.unified() ? "v2" : "v1",
                                .limits_disk = {storage->layout.why_not_btrfs}};
  capabilities.nests_containers = true;
  capabilities.cpus = std::thread::hardware_concurrency();
  capabilities.memory_bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE);
  const std::string criu = program_beside_ours("paddock-criu");
  auto shared_memory = std::make_unique<SharedMemory>(criu, cgroups.of_holders());
  auto room = std::make_unique<CapacityCheck>(*storage->pool, MemoryLimit(cgroups.all(), settings),
                                              *shared_memory, settings.disk_reserve);
  auto resource_files = ResourceFiles::open(storage->layout.instance);
  if (!resource_files) return resource_files.error();
  auto instances = std::make_unique<Instances>(*storage->pool, *images, *grants,
                                               std::move(*resource_files), std::move(cgroups),
                                               *shared_memory, Criu(criu, lock->get()), *guest);
  instances->recover();
  if (auto trusted = try_criu(*instances, criu, folder + "/criu-passed"); !trusted)
    capabilities.keeps_memory.why_not = trusted.error().cause;
  if (capabilities.keeps_memory)
    instances->move_off_the_cache({.check_room = [&] { return room->expect_disk_reserve(); }});
  return std::make_unique<LocalHost>(
      std::move(capabilities),
      Parts{std::move(*lock), std::move(grants), std::move(storage->pool), std::move(images),
            std::move(shared_memory), std::move(instances), std::move(room)});
}

}  // namespace paddock
