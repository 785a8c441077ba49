// An instance is a volume and a container. The volume comes first and goes last, and its label says
// how to make the container again. A copy stands on a commit of its original.
//
// Docker's clean-ups spare only what runs, with its image and volumes. So the container of a
// instance at rest runs too, with nothing in it but a guest that was never spoken to, and the
// engine restarts it after a reboot. The end of a container's name tells which state it is in.

#include "hosts/containers/docker_host.h"

#include <fmt/core.h>

#include "archive/tar.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "hosts/containers/container_host.h"
#include "hosts/containers/docker_guest.h"
#include "hosts/containers/docker_images.h"
#include "hosts/containers/exec_streams.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

using docker::path;

constexpr auto host_label = "paddock.host";
constexpr auto spec_label = "paddock.spec";
constexpr auto container_deleted = "its container was deleted. Only /workspace is kept";

// The ends of names.
constexpr std::string_view awake;
constexpr std::string_view asleep = "-asleep";
constexpr std::string_view unused = "-copy";  // It has never been awake.

std::string commit_of(const InstanceId& instance) { return "paddock-copy:" + instance; }

json::object restart_policy(std::string_view state) {
  return {{"RestartPolicy", json::object{{"Name", state == awake ? "no" : "always"}}}};
}

json::object resources_of(const Limits& limits) {
  return {{"Memory", limits.memory_bytes},
          {"MemorySwap", limits.memory_bytes},
          {"CpuPeriod", 100'000},
          {"CpuQuota", 100 * limits.cpu_millis},
          {"PidsLimit", limits.processes}};
}

// It holds only the folder /workspace, which any user may write to.
Source open_workspace_archive() {
  std::string archive;
  append_tar_header(archive, {.path = "workspace/", .type = TarEntry::Type::folder, .mode = 0777});
  append_tar_end(archive);
  return
      [archive]() mutable { return wire::ready<Result<std::string>>(std::exchange(archive, {})); };
}

struct Container {
  std::string id;
  std::string stem;  // Its name while it is awake.
  std::string_view state;
  std::string status;  // As Docker has it.

  static Container of(const json::value& listed) {
    const std::string name(string_of(member(listed, "Names").at(0)).substr(1));
    std::string_view state = awake;
    for (const auto end : {asleep, unused}) state = name.ends_with(end) ? end : state;
    return {text_at(listed, "Id"), name.substr(0, name.size() - state.size()), state,
            text_at(listed, "State")};
  }

  [[nodiscard]] bool runs() const { return status == "running" || status == "paused"; }
  [[nodiscard]] std::string action(const char* name, Form query = {}) const {
    return path({"containers", id, name}, std::move(query));
  }
};

class DockerHost final : public ContainerHost {
 public:
  DockerHost(DockerSettings settings, EngineApi api, std::string guest)
      : settings_(std::move(settings)),
        api_(std::move(api)),
        guest_(api_, settings_.host_id, std::move(guest)) {}

  Task<Result<>> open() {
    const auto info = co_await api_.call("GET", path({"info"}));
    if (!info) co_return info.error();
    const std::string runtime =
        settings_.runtime.empty() ? text_at(*info, "DefaultRuntime") : settings_.runtime;
    if (member(member(*info, "Runtimes"), runtime).is_null()) {
      co_return Error{Code::not_found, "Docker has no runtime " + quote(runtime),
                      "Add it to the engine's daemon.json."};
    }
    if (runtime != "runc") CO_RETURN_IF_ERROR(co_await guest_.check_runtime(runtime));

    capabilities_ = common_capabilities(host_kind::docker, settings_.region);
    capabilities_.storage = "volume";
    capabilities_.limits_disk.why_not = "Docker's volumes have none";
    capabilities_.takes_images = true;
    capabilities_.cpus = number_in(*info, "NCPU");
    capabilities_.memory_bytes = number_in(*info, "MemTotal");
    co_return co_await recover();
  }

  Task<Result<HostCapabilities>> capabilities() override { co_return capabilities_; }

  Task<Result<std::optional<Image>>> find_image(std::string name) override {
    return docker::find_image(api_, std::move(name));
  }

  Task<Result<Image>> build_image(std::string name, bool /*again*/,
                                  wire::EventSink progress) override {
    co_await progress({"progress", {"pulling " + name}});
    co_return co_await docker::pull_image(api_, logins_, std::move(name));
  }

  Task<Result<>> import_image(std::string name, Source archive) override {
    return docker::import_image(api_, std::move(name), std::move(archive));
  }

  Task<Result<>> create(InstanceSpec spec) override {
    CO_RETURN_IF_ERROR(co_await make_volume(spec));
    co_return co_await make_container(std::move(spec), awake,
                                      docker::EmptyVolume::filled_from_image);
  }

  // Like any instance at rest it has a container that runs, so that no clean-up takes it.
  Task<Result<>> create_volume(InstanceId volume, std::int64_t /*bytes*/) override {
    const std::string image = "paddock-image:empty";
    const auto found = co_await docker::find_image(api_, image);
    if (!found) co_return found.error();
    if (!*found)
      CO_RETURN_IF_ERROR(co_await docker::import_image(api_, image, open_workspace_archive()));
    CO_RETURN_IF_ERROR(co_await create({volume, image, lowest_limits}));
    CO_RETURN_IF_ERROR(co_await write_folder(engine_name(volume), "/", open_workspace_archive()));
    co_return co_await stop({.instance = volume});
  }

  Task<Result<>> resize(InstanceId instance, Limits limits) override {
    const auto container = co_await find(std::move(instance));
    if (!container) co_return container.error();
    co_return co_await docker::post(api_, container->action("update"), resources_of(limits));
  }

  Task<Result<bool>> start(InstanceId instance, std::optional<InstanceSettings> settings) override {
    const auto container = co_await find(instance);
    if (!container && container.error().code == Code::not_found) {
      CO_RETURN_IF_ERROR(co_await remake_container(instance));
      co_return Error{Code::conflict, container_deleted, "Try again."};
    }
    Result<> started = container ? Result<>() : container.error();
    // A copy is made with the limits that its original began with.
    if (const auto made = co_await spec_of(instance);
        started && made && settings && made->limits != settings->limits)
      started = co_await resize(instance, settings->limits);
    if (started) started = co_await run_as(*container, awake);
    if (!started) co_return Error{Code::unavailable, started.error().cause, "Try again."};
    co_return false;
  }

  Task<Result<>> stop(StopSpec spec) override {
    const auto container = co_await find(spec.instance);
    if (container) co_return co_await put_to_rest(*container);
    co_return container.error().code == Code::not_found ? Result<>() : container.error();
  }

  Task<Result<bool>> copy(CopySpec spec) override {
    auto twin = co_await spec_of(spec.from);
    if (!twin) co_return twin.error();
    const auto original = co_await find_or_remake(spec.from);
    if (!original) co_return original.error();
    const bool pauses = original->state == awake && original->runs();
    if (pauses) CO_RETURN_IF_ERROR(co_await api_.tell("POST", original->action("pause")));

    twin->instance = spec.to;
    twin->image = commit_of(spec.to);
    auto copied = co_await copy_at_rest(*original, *twin);
    if (pauses) std::ignore = co_await api_.tell("POST", original->action("unpause"));
    if (copied) copied = co_await stop({.instance = spec.to});
    if (!copied) co_return copied.error();
    co_return false;
  }

  Task<Result<std::shared_ptr<Stream>>> connect(InstanceId instance,
                                                std::string /*hostname*/) override {
    const json::object wanted{{"Cmd", encode(Strings{wire::container_guest_path, "--attach"})},
                              {"AttachStdin", true},
                              {"AttachStdout", true},
                              {"User", "0"}};
    const auto exec =
        co_await api_.call("POST", path({"containers", engine_name(instance), "exec"}), wanted);
    if (!exec)
      co_return Error{exec.error().code == Code::conflict ? Code::not_found : exec.error().code,
                      exec.error().cause,
                      {}};
    const http::Request request{
        "POST",
        path({"exec", text_at(*exec, "Id"), "start"}),
        {{{"Content-Type", "application/json"}, {"Connection", "Upgrade"}, {"Upgrade", "tcp"}}},
        "{}"};
    const auto connection = co_await api_.open(request);
    if (!connection) co_return connection.error();
    co_return docker_exec_stream((*connection)->take_over());
  }

  Task<Result<>> destroy(InstanceId instance) override {
    const auto container = co_await find(instance);
    if (!container && container.error().code != Code::not_found) co_return container.error();
    Result<> gone;
    if (container) gone = co_await docker::remove_container(api_, container->id);
    // The layer itself stays for as long as a copy stands on it.
    if (gone) std::ignore = co_await api_.tell("DELETE", path({"images", commit_of(instance)}));
    if (gone) gone = co_await api_.tell("DELETE", path({"volumes", engine_name(instance)}));
    co_return gone;
  }

  Task<Result<std::vector<InstanceState>>> list() override {
    const auto volumes = co_await api_.call("GET", path({"volumes"}, ours()));
    const auto containers = co_await find_all("");
    if (!volumes || !containers) co_return volumes ? containers.error() : volumes.error();
    std::set<std::string> running;
    for (const Container& container : *containers) {
      if (container.state == awake && container.runs()) running.insert(container.stem);
    }
    std::vector<InstanceState> instances;
    for (const auto& volume : items_at(*volumes, "Volumes")) {
      if (const auto spec = spec_in(volume))
        instances.push_back({spec->instance, running.contains(engine_name(spec->instance))});
    }
    co_return instances;
  }

  Task<Result<Statistics>> statistics(InstanceId instance) override {
    const auto container = co_await find(instance);
    Result<json::value> details = container ? Result<json::value>() : container.error();
    if (container) details = co_await api_.call("GET", container->action("json"));
    if (!details && details.error().code != Code::not_found) co_return details.error();
    if (!details || at_path(*details, "State.Status") == "removing")
      co_return Statistics{.ended_by = container_deleted};
    const bool starved = at_path(*details, "State.OOMKilled") == true;
    co_return Statistics{
        .running = container->state == awake && at_path(*details, "State.Running") == true,
        .ended_by = fmt::format("its container was stopped{}. Its files are kept",
                                starved ? ", after it ran out of memory" : "")};
  }

 private:
  // Those whose names hold `name`.
  [[nodiscard]] Form ours(const std::string& name = {}) const {
    json::object filters{
        {"label", encode(Strings{fmt::format("{}={}", host_label, settings_.host_id)})}};
    if (!name.empty()) filters["name"] = encode(Strings{name});
    return {{"filters", to_text(filters)}, {"all", "1"}};
  }

  Task<Result<std::vector<Container>>> find_all(std::string name) const {
    const auto listed = co_await api_.call("GET", path({"containers", "json"}, ours(name)));
    if (!listed) co_return listed.error();
    std::vector<Container> containers;
    for (const auto& one : items_at(*listed, "")) {
      if (!items_at(one, "Names").empty()) containers.push_back(Container::of(one));
    }
    co_return containers;
  }

  Task<Result<Container>> find(InstanceId instance) const {
    const auto found = co_await find_all(engine_name(instance));
    if (!found) co_return found.error();
    if (found->empty()) co_return Error{Code::not_found, container_deleted, {}};
    co_return found->front();
  }

  Task<Result<Container>> find_or_remake(InstanceId instance) {
    auto found = co_await find(instance);
    if (found || found.error().code != Code::not_found) co_return found;
    CO_RETURN_IF_ERROR(co_await remake_container(instance));
    co_return co_await find(instance);
  }

  // An operator that ended during a copy has left its original paused. A reboot, or an earlier
  // release, has left containers stopped.
  Task<Result<>> recover() {
    const auto containers = co_await find_all("");
    if (!containers) co_return containers.error();
    for (const Container& container : *containers) {
      Result<> done;
      if (container.status == "paused")
        done = co_await api_.tell("POST", container.action("unpause"));
      if (!container.runs()) done = co_await put_to_rest(container);
      if (!done) log("cannot recover {}: {}", container.stem, done.error().cause);
    }
    co_return Result<>();
  }

  // An awake container must not restart by itself, or its processes would be lost without a word.
  Task<Result<>> run_as(Container container, std::string_view state) const {
    Result<> done;
    if (container.state != state) {
      done = co_await docker::post(api_, container.action("update"), restart_policy(state));
      // gVisor cannot update a container that runs.
      if (!done && co_await docker::post(api_, container.action("stop", {{"t", "0"}})))
        done = co_await docker::post(api_, container.action("update"), restart_policy(state));
      const Form name{{"name", container.stem + std::string(state)}};
      if (done) done = co_await docker::post(api_, container.action("rename", name));
    }
    if (!done) co_return done;
    co_return co_await docker::post(api_, container.action("start"));
  }

  Task<Result<>> put_to_rest(Container container) const {
    if (container.state != awake) co_return co_await run_as(container, container.state);
    CO_RETURN_IF_ERROR(co_await docker::post(api_, container.action("stop", {{"t", "0"}})));
    co_return co_await run_as(container, container.status == "created" ? unused : asleep);
  }

  static Result<InstanceSpec> spec_in(const json::value& volume) {
    return decode_text<InstanceSpec>(string_of(member(member(volume, "Labels"), spec_label)));
  }

  Task<Result<InstanceSpec>> spec_of(InstanceId instance) const {
    const auto volume = co_await api_.call("GET", path({"volumes", engine_name(instance)}));
    if (!volume && volume.error().code == Code::not_found)
      co_return Error{Code::unavailable, "its volume was deleted, and its files with it",
                      "Delete the sandbox."};
    co_return volume ? spec_in(*volume) : volume.error();
  }

  Task<Result<>> make_volume(const InstanceSpec& spec) const {
    const json::object labels{{host_label, settings_.host_id}, {spec_label, to_text(encode(spec))}};
    return docker::post(api_, path({"volumes", "create"}),
                        json::object{{"Name", engine_name(spec.instance)}, {"Labels", labels}});
  }

  // `inherited` is the Config of its original, since an image of one layer has none.
  Task<Result<>> make_container(InstanceSpec spec, std::string_view state,
                                docker::EmptyVolume workspace, json::value inherited = nullptr) {
    CO_RETURN_IF_ERROR(co_await guest_.install(spec.image));
    const std::string name = engine_name(spec.instance);
    json::object resources{
        {"Mounts",
         json::array{docker::volume_mount(name, wire::workspace_path, workspace),
                     docker::volume_mount(name, "/work", docker::EmptyVolume::stays_empty),
                     guest_.mount()}},
        {"NetworkMode", "none"},
        {"ExtraHosts", encode(Strings{"sandbox:127.0.1.1"})},
        {"Runtime", settings_.runtime},
        {"Init", false},
        {"CapDrop", encode(Strings{"NET_RAW", "MKNOD"})},
        {"LogConfig", json::object{{"Type", "none"}}},
        {"ShmSize", spec.limits.memory_bytes / 4}};
    for (const auto& limit : resources_of(spec.limits)) resources.insert(limit);
    for (const SharedMount& mount : spec.mounts) {
      resources["Mounts"].as_array().push_back(docker::volume_mount(
          engine_name(mount.volume), mount.target.c_str(), docker::EmptyVolume::stays_empty,
          mount.writable ? docker::VolumeAccess::writable : docker::VolumeAccess::read_only));
    }
    resources.insert(*restart_policy(state).begin());
    const json::object wanted{
        {"Image", spec.image},
        {"Entrypoint", encode(Strings{wire::container_guest_path, "--container"})},
        {"Env", member(inherited, "Env")},
        {"Volumes", member(inherited, "Volumes")},
        {"User", "0"},
        {"WorkingDir", "/"},
        {"Hostname", "sandbox"},
        {"Healthcheck", json::object{{"Test", encode(Strings{"NONE"})}}},
        {"Labels", json::object{{host_label, settings_.host_id}}},
        {"HostConfig", resources}};
    const Form query{{"name", name + std::string(state)}};
    co_return co_await docker::post(api_, path({"containers", "create"}, query), wanted);
  }

  Task<Result<>> remake_container(InstanceId instance) {
    const auto spec = co_await spec_of(instance);
    if (!spec) co_return spec.error();
    CO_RETURN_IF_ERROR(co_await make_container(*spec, unused, docker::EmptyVolume::stays_empty));
    co_return co_await stop({.instance = instance});
  }

  Task<Result<>> copy_at_rest(Container original, InstanceSpec twin) {
    const auto details = co_await api_.call("GET", original.action("json"));
    if (!details) co_return details.error();
    auto done = co_await docker::save_root(api_, *details, original.state != unused, twin.image);
    if (done) done = co_await make_volume(twin);
    if (done)
      done = co_await make_container(twin, unused, docker::EmptyVolume::stays_empty,
                                     member(*details, "Config"));

    // A commit leaves volumes out: the workspace, and those that the image declares.
    const std::string name = engine_name(twin.instance) + std::string(unused);
    for (const auto& volume : items_at(*details, "Mounts")) {
      const std::string folder = text_at(volume, "Destination");
      const bool is_shared = std::ranges::count(twin.mounts, folder, &SharedMount::target) > 0;
      if (!done || is_shared || folder == "/work" || folder == wire::container_guest_folder)
        continue;
      done = co_await read_folder(original, folder,
                                  std::bind_front(&DockerHost::write_folder, this, name, folder));
    }
    co_return done;
  }

  Task<Result<>> read_workspace(InstanceId instance, Reader reader) override {
    const auto container = co_await find_or_remake(std::move(instance));
    if (!container) co_return container.error();
    co_return co_await read_folder(*container, wire::workspace_path, std::move(reader));
  }

  Task<Result<>> read_folder(Container container, std::string folder, Reader reader) const {
    const auto connection =
        co_await api_.open({"GET", container.action("archive", {{"path", folder + "/."}})});
    if (!connection) co_return connection.error();
    co_return co_await reader(body_of(*connection));
  }

  Task<Result<>> write_folder(std::string container, std::string folder, Source archive) const {
    const auto written = co_await api_.open(
        {.method = "PUT",
         .target = path({"containers", container, "archive"}, {{"path", folder}}),
         .streamed_body = std::move(archive)},
        docker::long_limit);
    co_return written ? Result<>() : written.error();
  }

  DockerSettings settings_;
  EngineApi api_;
  docker::GuestVolume guest_;
  HostCapabilities capabilities_;
  Workers logins_{1};
};

}  // namespace

Task<Result<std::unique_ptr<Host>>> open_docker_host(DockerSettings settings) {
  auto api = co_await docker::connect(settings.socket);
  if (!api) co_return api.error();
  auto guest = read_file(settings.guest, 256 * mib);
  if (!guest) co_return guest.error();
  auto host = std::make_unique<DockerHost>(std::move(settings), std::move(*api), std::move(*guest));
  CO_RETURN_IF_ERROR(co_await host->open());
  co_return std::move(host);
}

}  // namespace paddock
