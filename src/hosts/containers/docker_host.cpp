// A machine is a container and a volume of one name. The volume comes first and goes last, and its
// label says how to make the container again. A copy stands on a commit of its original.

#include "hosts/containers/docker_host.h"

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "base/loop.h"
#include "base/process.h"
#include "crypto/sha256.h"
#include "hosts/containers/api.h"
#include "hosts/containers/container_host.h"
#include "hosts/containers/exec_streams.h"
#include "net/url.h"
#include "trees/tar.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

constexpr auto host_label = "paddock.host";
constexpr auto spec_label = "paddock.spec";
constexpr auto no_limit = 6h;
constexpr auto container_deleted = "its container was deleted. Only /workspace is kept";

std::string path(Strings segments, Form query = {}) {
  segments.insert(segments.begin(), "v1.41");
  return Target{std::move(segments), std::move(query)}.text();
}

std::string container(const std::string& machine, const char* action, Form query = {}) {
  return path({"containers", engine_name(machine), action}, std::move(query));
}

std::string commit_of(const std::string& machine) { return "paddock-copy:" + machine; }

json::value mount(const std::string& volume, const char* target, bool seeded,
                  bool read_only = false) {
  return {{"Type", "volume"},
          {"Source", volume},
          {"Target", target},
          {"ReadOnly", read_only},
          {"VolumeOptions", json::object{{"NoCopy", !seeded}}}};
}

Task<Result<Socket>> connect_to(std::string socket) {
  const auto opened = connect_unix(socket);
  if (!opened) co_return opened.error();
  co_return Socket{*opened};
}

class DockerHost final : public ContainerHost {
 public:
  explicit DockerHost(DockerSettings settings)
      : settings_(std::move(settings)),
        api_("Docker", std::bind_front(&connect_to, settings_.socket),
             [] { return http::Headers{{{"Host", "docker"}}}; }) {}

  Task<Result<>> open() {
    const auto info = co_await api_.call("GET", path({"info"}));
    if (!info) co_return info.error();
    if (!settings_.runtime.empty() &&
        member(member(*info, "Runtimes"), settings_.runtime).is_null()) {
      co_return Error{Code::not_found, "Docker has no runtime " + quote(settings_.runtime),
                      "Add it to the engine's daemon.json."};
    }
    traits_ = common_traits(host_kind::docker, settings_.region);
    traits_.storage = "volume";
    traits_.no_disk_limit = "Docker's volumes have none";
    traits_.takes_images = true;
    traits_.cpus = number_in(*info, "NCPU");
    traits_.memory_bytes = number_in(*info, "MemTotal");
    auto program = read_file(settings_.guest, 256 * mib);
    if (!program) co_return program.error();
    guest_ = std::move(*program);
    guest_volume_ =
        fmt::format("paddock-guest-{}", sha256(settings_.host_id + guest_).substr(0, 16));

    // An operator that ended during a copy has left its original paused.
    const auto paused = co_await api_.call("GET", path({"containers", "json"}, ours("paused")));
    if (!paused) co_return paused.error();
    for (const auto& one : items_at(*paused, ""))
      std::ignore = co_await api_.tell("POST", path({"containers", text_at(one, "Id"), "unpause"}));
    co_return Result<>();
  }

  Task<Result<Traits>> traits() override { co_return traits_; }

  Task<Result<std::optional<Image>>> find_image(std::string name) override {
    const auto image = co_await api_.call("GET", path({"images", name, "json"}));
    if (!image && image.error().code == Code::not_found) co_return std::nullopt;
    if (!image) co_return image.error();
    Image found{text_at(*image, "Id")};
    for (const auto& entry : items_at(*image, "Config.Env")) {
      const std::string_view text = string_of(entry);
      found.environment[std::string(text.substr(0, text.find('=')))] =
          text.substr(text.find('=') + 1);
    }
    co_return found;
  }

  Task<Result<Image>> build_image(std::string name, bool /*again*/,
                                  wire::EventSink progress) override {
    co_await progress({"progress", {"pulling " + name}});
    // Without a tag, Docker would pull them all.
    const bool is_tagged = name.find(':', name.rfind('/') + 1) != std::string::npos;
    const auto pulled = co_await make_image(
        {"POST", path({"images", "create"}, {{"fromImage", is_tagged ? name : name + ":latest"}})});
    const auto image =
        pulled ? co_await find_image(name) : Result<std::optional<Image>>(pulled.error());
    if (!image)
      co_return Error{
          Code::unavailable,
          fmt::format("the image {} cannot be pulled: {}", quote(name), image.error().cause),
          "Check its name, or pull it on the host."};
    co_return image->value_or(Image{name});
  }

  Task<Result<>> import_image(std::string name, Source archive) override {
    const auto colon = name.rfind(':');
    co_return co_await make_image(
        {.method = "POST",
         .target = path(
             {"images", "create"},
             {{"fromSrc", "-"}, {"repo", name.substr(0, colon)}, {"tag", name.substr(colon + 1)}}),
         .streamed_body = std::move(archive)});
  }

  Task<Result<>> create(MachineSpec spec) override { return make_machine(std::move(spec), true); }

  Task<Result<bool>> start(std::string machine) override {
    const auto started = co_await api_.call("POST", container(machine, "start"));
    if (!started && started.error().code == Code::not_found) {
      if (auto made = co_await remake_container(machine); !made) co_return made.error();
      co_return Error{Code::conflict, container_deleted, "Try again."};
    }
    if (!started) co_return Error{Code::unavailable, started.error().cause, "Try again."};
    co_return false;
  }

  Task<Result<>> stop(StopSpec spec) override {
    return api_.tell("POST", container(spec.machine, "stop", {{"t", "0"}}));
  }

  Task<Result<bool>> copy(CopySpec spec) override {
    auto twin = co_await spec_of(spec.from);
    if (!twin) co_return twin.error();
    if (auto there = co_await ensure_container(spec.from); !there) co_return there.error();
    const auto original = co_await api_.call("GET", container(spec.from, "json"));
    if (!original) co_return original.error();
    const bool running = at_path(*original, "State.Running") == true;
    if (auto paused =
            running ? co_await api_.tell("POST", container(spec.from, "pause")) : Result<>();
        !paused)
      co_return paused.error();
    twin->machine = spec.to;
    twin->image = commit_of(spec.to);
    const auto copied = co_await copy_at_rest(spec.from, *original, *twin);
    if (running) std::ignore = co_await api_.tell("POST", container(spec.from, "unpause"));
    if (!copied) co_return copied.error();
    co_return false;
  }

  Task<Result<std::shared_ptr<Stream>>> connect(std::string machine,
                                                std::string /*hostname*/) override {
    const json::object wanted{{"Cmd", encode(Strings{wire::container_guest_path, "--attach"})},
                              {"AttachStdin", true},
                              {"AttachStdout", true},
                              {"User", "0"}};
    const auto exec = co_await api_.call("POST", container(machine, "exec"), wanted);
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

  Task<Result<>> destroy(std::string machine) override {
    auto gone = co_await api_.tell(
        "DELETE", path({"containers", engine_name(machine)}, {{"force", "1"}, {"v", "1"}}));
    // The layer itself stays for as long as a copy stands on it.
    if (gone) std::ignore = co_await api_.tell("DELETE", path({"images", commit_of(machine)}));
    if (gone) gone = co_await api_.tell("DELETE", path({"volumes", engine_name(machine)}));
    co_return gone;
  }

  Task<Result<std::vector<MachineState>>> list() override {
    const auto volumes = co_await api_.call("GET", path({"volumes"}, ours()));
    const auto running = co_await api_.call("GET", path({"containers", "json"}, ours()));
    if (!volumes || !running) co_return (volumes ? running : volumes).error();
    std::set<std::string> names;
    for (const auto& one : items_at(*running, ""))
      names.emplace(string_of(member(one, "Names").at(0)));
    std::vector<MachineState> machines;
    for (const auto& volume : items_at(*volumes, "Volumes")) {
      if (const auto spec = spec_in(volume))
        machines.push_back({spec->machine, names.contains("/" + engine_name(spec->machine))});
    }
    co_return machines;
  }

  Task<Result<Statistics>> statistics(std::string machine) override {
    const auto state = co_await api_.call("GET", container(machine, "json"));
    if (!state && state.error().code != Code::not_found) co_return state.error();
    if (!state || at_path(*state, "State.Status") == "removing")
      co_return Statistics{.ended_by = container_deleted};
    const bool starved = at_path(*state, "State.OOMKilled") == true;
    co_return Statistics{.running = at_path(*state, "State.Running") == true,
                         .ended_by = fmt::format("its container was stopped{}. Its files are kept",
                                                 starved ? ", after it ran out of memory" : "")};
  }

 private:
  [[nodiscard]] Form ours(const char* status = nullptr) const {
    json::object filters{
        {"label", encode(Strings{fmt::format("{}={}", host_label, settings_.host_id)})}};
    if (status != nullptr) filters["status"] = encode(Strings{status});
    return {{"filters", to_text(filters)}};
  }

  static Result<MachineSpec> spec_in(const json::value& volume) {
    return decode_text<MachineSpec>(string_of(member(member(volume, "Labels"), spec_label)));
  }

  Task<Result<MachineSpec>> spec_of(std::string machine) const {
    const auto volume = co_await api_.call("GET", path({"volumes", engine_name(machine)}));
    if (!volume && volume.error().code == Code::not_found)
      co_return Error{Code::unavailable, "its volume was deleted, and its files with it",
                      "Delete the sandbox."};
    co_return volume ? spec_in(*volume) : volume.error();
  }

  // A failure comes as a line of the answer.
  Task<Result<>> make_image(http::Request request) const {
    const auto connection = co_await api_.open(std::move(request), no_limit);
    if (!connection) co_return connection.error();
    for (JsonLines lines(*connection);;) {
      const auto line = co_await lines.next();
      if (!line || line->is_null()) co_return line ? Result<>() : line.error();
      if (const std::string error = text_at(*line, "error"); !error.empty())
        co_return Error{Code::unavailable, "Docker says: " + one_line(error, 1000), {}};
    }
  }

  Task<Result<>> make_volume(std::string name, std::string spec) const {
    const json::object wanted{
        {"Name", name},
        {"Labels", json::object{{host_label, settings_.host_id}, {spec_label, spec}}}};
    const auto made = co_await api_.call("POST", path({"volumes", "create"}), wanted);
    co_return made ? Result<>() : made.error();
  }

  // Files reach a volume only through a container, which need not run.
  Task<Result<>> install_guest(std::string image) {
    const auto turn = co_await installing_.acquire();
    const auto helper = path({"containers", guest_volume_}, {{"force", "1"}, {"v", "1"}});
    if (installed_ && co_await api_.call("GET", path({"volumes", guest_volume_})))
      co_return Result<>();
    std::ignore = co_await api_.tell("DELETE", helper);
    if (auto made = co_await make_volume(guest_volume_, ""); !made) co_return made;
    json::object wanted{{"Image", image},
                        {"Entrypoint", encode(Strings{wire::container_guest_path})}};
    wanted["HostConfig"].emplace_object()["Mounts"] =
        json::array(1, mount(guest_volume_, wire::container_guest_folder, false));
    if (auto made = co_await api_.call(
            "POST", path({"containers", "create"}, {{"name", guest_volume_}}), wanted);
        !made)
      co_return made.error();
    http::Request upload{"PUT", path({"containers", guest_volume_, "archive"},
                                     {{"path", wire::container_guest_folder}})};
    append_tar_header(upload.body, {.path = "guest", .mode = 0755, .size = std::ssize(guest_)});
    append_tar_padding(upload.body += guest_, std::ssize(guest_));
    append_tar_end(upload.body);
    const auto uploaded = co_await api_.open(std::move(upload));
    std::ignore = co_await api_.tell("DELETE", helper);
    installed_ = uploaded.has_value();
    co_return uploaded ? Result<>() : uploaded.error();
  }

  // With `seeded`, the volume begins with what the image has in /workspace.
  Task<Result<>> make_container(MachineSpec spec, bool seeded) {
    if (auto installed = co_await install_guest(spec.image); !installed) co_return installed;
    const std::string name = engine_name(spec.machine);
    const json::object resources{
        {"Mounts",
         json::array{mount(name, wire::workspace_path, seeded), mount(name, "/work", false),
                     mount(guest_volume_, wire::container_guest_folder, false, true)}},
        {"NetworkMode", "none"},
        {"ExtraHosts", encode(Strings{"sandbox:127.0.1.1"})},
        {"Runtime", settings_.runtime},
        {"Init", false},
        {"CapDrop", encode(Strings{"NET_RAW", "MKNOD"})},
        {"LogConfig", json::object{{"Type", "none"}}},
        {"ShmSize", spec.limits.memory_bytes / 4},
        {"Memory", spec.limits.memory_bytes},
        {"MemorySwap", spec.limits.memory_bytes},
        {"CpuPeriod", 100'000},
        {"CpuQuota", 100 * spec.limits.cpu_millis},
        {"PidsLimit", spec.limits.processes}};
    const json::object wanted{
        {"Image", spec.image},
        {"Entrypoint", encode(Strings{wire::container_guest_path, "--container"})},
        {"User", "0"},
        {"WorkingDir", "/"},
        {"Hostname", "sandbox"},
        {"Healthcheck", json::object{{"Test", encode(Strings{"NONE"})}}},
        {"Labels", json::object{{host_label, settings_.host_id}}},
        {"HostConfig", resources}};
    const auto made =
        co_await api_.call("POST", path({"containers", "create"}, {{"name", name}}), wanted);
    co_return made ? Result<>() : made.error();
  }

  Task<Result<>> make_machine(MachineSpec spec, bool seeded) {
    const auto made = co_await make_volume(engine_name(spec.machine), to_text(encode(spec)));
    co_return made ? co_await make_container(std::move(spec), seeded) : made;
  }

  Task<Result<>> remake_container(std::string machine) {
    const auto spec = co_await spec_of(std::move(machine));
    co_return spec ? co_await make_container(*spec, false) : spec.error();
  }

  Task<Result<>> ensure_container(std::string machine) {
    const auto there = co_await api_.call("GET", container(machine, "json"));
    co_return there ? Result<>() : co_await remake_container(machine);
  }

  Task<Result<>> copy_at_rest(std::string from, json::value original, MachineSpec twin) {
    // Docker stacks about 120 layers, so one that has never run adds none.
    const Form name{{"repo", "paddock-copy"}, {"tag", twin.machine}};
    const Form commit{name[0], name[1], {"container", engine_name(from)}, {"pause", "0"}};
    const auto target = at_path(original, "State.Status") == "created"
                            ? path({"images", text_at(original, "Image"), "tag"}, name)
                            : path({"commit"}, commit);
    if (auto named = co_await api_.call("POST", target, nullptr, no_limit); !named)
      co_return named.error();
    if (auto made = co_await make_machine(twin, false); !made) co_return made;
    // A commit leaves volumes out: the workspace, and those that the image declares.
    for (const auto& volume : items_at(original, "Mounts")) {
      const std::string folder = text_at(volume, "Destination");
      if (folder == "/work" || folder == wire::container_guest_folder) continue;
      const auto copied = co_await read_folder(
          from, folder, std::bind_front(&DockerHost::write_folder, this, twin.machine, folder));
      if (!copied) co_return copied;
    }
    co_return Result<>();
  }

  Task<Result<>> read_workspace(std::string machine, Reader reader) override {
    if (auto there = co_await ensure_container(machine); !there) co_return there;
    co_return co_await read_folder(machine, wire::workspace_path, std::move(reader));
  }

  Task<Result<>> read_folder(std::string machine, std::string folder, Reader reader) const {
    const auto connection =
        co_await api_.open({"GET", container(machine, "archive", {{"path", folder + "/."}})});
    co_return connection ? co_await reader(body_of(*connection)) : connection.error();
  }

  Task<Result<>> write_folder(std::string machine, std::string folder, Source archive) const {
    const auto written =
        co_await api_.open({.method = "PUT",
                            .target = container(machine, "archive", {{"path", folder}}),
                            .streamed_body = std::move(archive)},
                           no_limit);
    co_return written ? Result<>() : written.error();
  }

  DockerSettings settings_;
  EngineApi api_;
  Traits traits_;
  std::string guest_;
  std::string guest_volume_;
  bool installed_ = false;
  Semaphore installing_;
};

}  // namespace

Task<Result<std::unique_ptr<Host>>> open_docker_host(DockerSettings settings) {
  auto host = std::make_unique<DockerHost>(std::move(settings));
  if (auto opened = co_await host->open(); !opened) co_return opened.error();
  co_return std::move(host);
}

}  // namespace paddock
