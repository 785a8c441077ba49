#include "hosts/local/local_host.h"

#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/workers.h"
#include "hosts/local/criu_trial.h"
#include "hosts/local/machines.h"
#include "hosts/local/room.h"
#include "hosts/local/runtime.h"
#include "hosts/local/snapshot_diff.h"
#include "hosts/send_tree.h"
#include "images/image_cache.h"

namespace paddock {
namespace {

Task<> send(wire::EventSink sink, wire::Event event) { co_await sink(std::move(event)); }

// Moves the blocking work of `Machines` and `ImageCache` off the event loop.
class LocalHost final : public Host {
 public:
  LocalHost(Fd lock, Traits traits, ImageCache images, std::unique_ptr<Machines> machines,
            Room room)
      : lock_(std::move(lock)),
        traits_(std::move(traits)),
        images_(std::move(images)),
        machines_(std::move(machines)),
        room_(room) {
    spawn(keep_room());
  }

  Task<Result<Traits>> traits() override { co_return traits_; }

  Task<Result<std::optional<Image>>> find_image(std::string name) override {
    co_return co_await quick_.run([&] { return images_.find(name); });
  }

  Task<Result<Image>> build_image(std::string name, bool again, wire::EventSink progress) override {
    const auto post = poster();
    const auto tell = [&](std::string_view line) {
      post([progress, text = std::string(line)] { spawn(send(progress, {"progress", {text}})); });
    };
    co_return co_await builder_.run([&] { return images_.build(name, again, tell); });
  }

  Task<Result<>> create(MachineSpec spec) override {
    co_return co_await slow_.run([&] {
      const auto room = room_.for_a_disk();
      return room ? machines_->create(spec) : room;
    });
  }

  Task<Result<bool>> start(std::string machine) override {
    co_return co_await slow_.run([&]() -> Result<bool> {
      const auto room = room_.for_a_start(machine);
      return room ? machines_->start(machine) : room.error();
    });
  }

  Task<Result<std::shared_ptr<Stream>>> connect(std::string machine,
                                                std::string hostname) override {
    auto socket = co_await quick_.run([&] { return machines_->connect(machine, hostname); });
    if (!socket) co_return socket.error();
    co_return std::make_shared<Descriptor>(std::move(*socket));
  }

  Task<Result<>> stop(StopSpec spec) override {
    co_return co_await slow_.run([&] { return machines_->stop(spec); });
  }

  Task<Result<bool>> copy(CopySpec spec) override {
    co_return co_await slow_.run([&] { return machines_->copy(spec); });
  }

  Task<Result<Changes>> diff(DiffSpec spec) override {
    co_return co_await readers_.run([&] { return diff_snapshots(spec); });
  }

  Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink,
                                std::stop_token stop) override {
    auto items = co_await readers_.run([&] { return changed_files(spec); });
    co_return co_await send_tree(std::move(items), slow_, std::move(sink), std::move(stop));
  }

  Task<Result<>> make_root(std::string machine) override {
    co_return co_await readers_.run([&] { return MachineFiles(machine).make_root(); });
  }

  Task<Result<>> destroy(std::string machine) override {
    co_return co_await slow_.run([&] { return machines_->destroy(machine); });
  }

  Task<Result<std::vector<MachineState>>> list() override {
    co_return co_await slow_.run([&] { return machines_->list(); });
  }

  Task<Result<Statistics>> statistics(std::string machine) override {
    co_return co_await quick_.run([&] { return machines_->statistics(machine); });
  }

 private:
  Task<> keep_room() {
    while (true) {
      const auto made = co_await quick_.run([&] { return machines_->make_room(); });
      if (!made) log("{}", made.error().text());
      co_await sleep_for(made ? 250ms : 10s);
    }
  }

  Fd lock_;
  Traits traits_;
  ImageCache images_;
  std::unique_ptr<Machines> machines_;
  Room room_;
  // Apart, so that a queue of starts or a build never holds up a running sandbox's command.
  Workers quick_{3};
  Workers slow_{std::clamp(2 * std::thread::hardware_concurrency(), 8U, 32U)};
  Workers readers_{2};
  Workers builder_{1};
};

}  // namespace

Result<std::unique_ptr<Host>> open_local_host(const std::string& folder, const std::string& cache,
                                              const LocalHostSettings& settings) {
  auto lock = lock_host_folder(folder);
  if (!lock) return lock.error();
  if (auto entered = enter_private_mounts(); !entered) return entered.error();
  if (auto prepared = prepare_runtime(); !prepared) return prepared.error();

  auto images = ImageCache::open(cache);
  if (!images) return images.error();
  if (auto bound = bind_folder(images->folder(), images_path); !bound) return bound.error();
  const auto guest = install_guest(folder, program_beside_ours("paddock-guest"));
  if (!guest) return guest.error();

  if (auto made = make_folder(image_root(empty_image)); !made) return made.error();
  for (const auto& [name, path] :
       {std::pair("/dumps", dumps_path), std::pair("/roots", roots_path)}) {
    if (auto made = make_folder(folder + name); !made) return made.error();
    if (auto bound = bind_folder(folder + name, path); !bound) return bound.error();
  }

  auto storage = open_pool(folder, settings);
  if (!storage) return storage.error();
  if (auto made = make_folder(machines_path); !made) return made.error();
  CgroupRoots cgroups(folder + "/cgroups.json");
  if (auto made = cgroups.establish(storage->layout.instance); !made) return made.error();

  Traits traits{.region = settings.region,
                .storage = storage->layout.storage,
                .cgroups = cgroups.unified() ? "v2" : "v1",
                .no_disk_limit = storage->layout.why_not_btrfs};
  traits.cpus = std::thread::hardware_concurrency();
  traits.memory_bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE);
  const std::string criu = program_beside_ours("paddock-criu");
  auto machines = std::make_unique<Machines>(std::move(storage->pool), std::move(cgroups),
                                             Criu(criu, lock->get()), *guest);
  machines->recover();
  if (auto trusted = try_criu(*machines, criu, folder + "/criu-passed"); !trusted)
    traits.no_memory = trusted.error().cause;
  return std::make_unique<LocalHost>(std::move(*lock), std::move(traits), std::move(*images),
                                     std::move(machines), Room(settings));
}

}  // namespace paddock
