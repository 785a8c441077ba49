#include "features/images/image_making.h"

#include <fmt/core.h>

#include <numeric>

#include "base/ids.h"
#include "base/undo.h"
#include "sandboxes/creation.h"
#include "sandboxes/execution.h"
#include "sandboxes/image_export.h"
#include "sandboxes/setup.h"
#include "sandboxes/starting_memory.h"
#include "sandboxes/workplace.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {
constexpr auto step_time_limit = 2h;
// If the gateway dies meanwhile, this is what removes a build's sandbox.
constexpr std::int64_t build_ttl_seconds = 12 * 3600;

Result<ImageRecord> new_record(const Caller& caller, NewImage wanted) {
  auto name = image_name(wanted.name);
  if (!name) return name.error();
  if (auto limits = limits_of_size(wanted.size); !limits && !wanted.size.empty())
    return limits.error();
  RETURN_IF_ERROR(check_environment(wanted.environment));
  // Commands are root's, and run in the workspace, unless an image says something else.
  const Names user = split(wanted.user, ':');
  if (std::ranges::all_of(user, [](auto name) { return name == "root" || name == "0"; }))
    wanted.user.clear();
  const auto workdir = sandbox_path(wanted.workdir, "/");
  if (!workdir) return workdir.error();
  const std::string folder = "/" + join(split(*workdir, '/'), "/");
  return ImageRecord{.workspace = caller.workspace,
                     .name = std::move(*name),
                     .source = std::move(wanted.source),
                     .size = lowercase(wanted.size),
                     .image = {.id = new_id("img"),
                               .environment = std::move(wanted.environment),
                               .user = std::move(wanted.user),
                               .workdir = folder == "/" ? "" : folder},
                     .created_unix_ms = unix_ms(),
                     .owner = caller.person,
                     .labels = std::move(wanted.labels)};
}

// An image that it replaces makes room.
Result<> admit_image(const Sandboxes& sandboxes, const Caller& caller, const ImageRecord& record) {
  const ImageRecord* old = sandboxes.images.find(caller, record.name);
  return sandboxes.registry.admit_more(
      caller, {.disk_bytes = record.bytes - (old != nullptr ? old->bytes : 0)});
}

Task<Result<>> add_image(Sandboxes& sandboxes, Caller caller, ImageRecord record) {
  CO_RETURN_IF_ERROR(admit_image(sandboxes, caller, record));
  co_return co_await sandboxes.images.add(std::move(record));
}

// Runs work that starts an instance without a record.
Task<Result<>> with_helper(Registry& registry, Caller caller, Task<Result<>> work) {
  constexpr int max_helpers = 8;
  if (std::ranges::count(registry.helpers, caller.workspace, &Caller::workspace) >= max_helpers) {
    co_return Error{
        Code::exhausted,
        fmt::format("a workspace imports or exports at most {} images at once", max_helpers),
        "Try again when one of those has ended."};
  }
  CO_RETURN_IF_ERROR(registry.admit_more(caller, {.running = 1}));
  const auto place = registry.helpers.insert(registry.helpers.end(), std::move(caller));
  const Undo leave([&] { registry.helpers.erase(place); });
  co_return co_await std::move(work);
}

// Cuts one source into parts of known sizes.
class Slicer {
 public:
  explicit Slicer(Source whole) : whole_(std::move(whole)) {}

  Source part(std::int64_t size) {
    left_ = size;
    return std::bind_front(&Slicer::next, this);
  }

  Task<bool> at_end() { co_return waiting_.empty() && co_await whole_() == ""; }

 private:
  Task<Result<std::string>> next() {
    if (left_ == 0) co_return "";
    if (waiting_.empty()) {
      auto piece = co_await whole_();
      if (!piece) co_return piece;
      if (piece->empty())
        co_return Error{Code::invalid_argument, "the body ends before its layers do",
                        "Check layer_bytes."};
      waiting_ = std::move(*piece);
    }
    std::string piece = waiting_.substr(0, left_);
    waiting_.erase(0, piece.size());
    left_ -= std::ssize(piece);
    co_return piece;
  }

  Source whole_;
  std::string waiting_;
  std::int64_t left_ = 0;
};

Task<Result<>> write_uploaded_layers(Layers layers, std::stop_token stop, GuestConnection guest,
                                     std::string folder) {
  Slicer slicer(std::move(layers.bytes));
  for (std::size_t index = 0; index < layers.sizes.size(); ++index) {
    const auto unpacked = co_await wire::call(
        guest->open(), wire::ReceiveTree{folder, true},
        {.deadline = never, .stop = stop, .body = slicer.part(layers.sizes[index])});
    if (!unpacked) co_return unpacked.error().during(fmt::format("layer {} is refused", index + 1));
  }
  if (!co_await slicer.at_end())
    co_return Error{Code::invalid_argument, "the body goes on after its layers",
                    "Check layer_bytes."};
  co_return Result<>();
}

// Gives the image its files, and `record` their size.
Task<Result<>> unpack_layers(Sandboxes& sandboxes, InstanceId instance, std::optional<Image> base,
                             LayerWriter write, ImageRecord& record) {
  Host& host = sandboxes.hosts.local();
  CO_RETURN_IF_ERROR(co_await host.create(
      InstanceSpec::of(instance, base.value_or(Image{empty_image}), import_limits)));
  // It has no profile, and so no network.
  const auto guest = co_await sandboxes.lifecycle.launch(
      {.id = instance, .name = "import", .instance = instance, .limits = import_limits});
  if (!guest) co_return guest.error();
  CO_RETURN_IF_ERROR(co_await write(*guest, base ? "/" : wire::workspace_path));
  CO_RETURN_IF_ERROR(co_await host.stop({.instance = instance, .memory = false}));
  record.bytes = (co_await host.measure(instance)).value_or(0);
  record.image.root = base ? base->files() : instance;
  if (!base) co_return co_await host.make_root(instance);
  record.image.snapshot = instance;
  co_return Result<>();
}

Task<Result<>> run_step(Sandboxes& sandboxes, const SandboxHandle& handle, BuildStep step,
                        std::stop_token stop, wire::EventSink on_event) {
  const std::string folder = shell_word(step.cwd.empty() ? wire::workspace_path : step.cwd);
  wire::RunJob job{
      .id = new_id("job"),
      .command =
          fmt::format("{{ [ -d {0} ] || mkdir -p {0}; }} && cd {0} || exit\n{1}", folder, step.run),
      .cwd = wire::workspace_path,
      .environment = std::move(step.env),
      .timeout_ms = Milliseconds(step_time_limit).count(),
      .follow = on_event != nullptr,
      .max_bytes = 2 * kib};
  const auto report =
      co_await execute(sandboxes, handle, std::move(job), std::move(stop), std::move(on_event));
  if (!report) co_return report.error();
  const wire::JobState& state = report->state;
  if (state.exit_code == 0) co_return Result<>();
  const wire::Excerpt& said = report->err.total > 0 ? report->err : report->out;
  co_return Error{
      Code::invalid_argument,
      fmt::format("{} ended with code {}: {}", quote(step.run), state.exit_code.value_or(-1),
                  one_line(trim(said.skipped > 0 ? said.tail.data : said.head.data), 2 * kib)),
      state.notes.empty() ? "Mend the recipe. No image was made." : state.notes[0]};
}

Task<Result<>> run_steps(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                         std::vector<BuildStep> steps, std::stop_token stop,
                         wire::EventSink on_event) {
  co_await wait_for_start(sandbox, never, stop, on_event);
  const auto handle =
      co_await sandboxes.acquire_running(std::move(caller), sandbox->record().id, stop);
  if (!handle) co_return handle.error();
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const auto place = fmt::format("step {} of {}", index + 1, steps.size());
    if (on_event) co_await on_event({"progress", {place + ": " + one_line(steps[index].run, 200)}});
    if (auto done = co_await run_step(sandboxes, *handle, steps[index], stop, on_event); !done)
      co_return done.error().during(place);
  }
  co_return Result<>();
}

Result<> expect_savable_processes(const Sandboxes& sandboxes, const Sandbox& sandbox) {
  const SandboxRecord& record = sandbox.record();
  RETURN_IF_ERROR(wants_memory(sandboxes.capabilities_of(record), true));
  if (record.status != Status::running && !record.memory)
    return Error{Code::conflict, record.name + " has no processes",
                 "Start it, or leave memory out."};
  if (sandbox.setup.under_way())
    return Error{Code::conflict, record.name + " is still being set up", "Wait until it is ready."};
  return {};
}

SavedProcesses describe_processes(const Sandboxes& sandboxes, const Sandbox& sandbox,
                                  std::int64_t bytes) {
  const SandboxRecord& record = sandbox.record();
  return {bytes,
          record.mounts,
          runs_containers(sandboxes.profiles, record),
          record.services,
          sandbox.setup.phase == wire::SetupPhase::ready ? record.lineage : "",
          setup_digest(sandboxes.profiles, record),
          record.own.env};
}

}  // namespace

Task<Result<>> export_image(Sandboxes& sandboxes, Caller caller, Image image, wire::EventSink sink,
                            std::stop_token stop) {
  return with_helper(
      sandboxes.registry, std::move(caller),
      send_image_files(sandboxes, std::move(image), std::move(sink), std::move(stop)));
}

Task<Result<ImageRecord>> save_image(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                     NewImage wanted, Keep keep, std::stop_token stop) {
  if (!sandboxes.capabilities_of(sandbox->record()).stores_images)
    co_return Error{Code::conflict, "only a sandbox on the local host can become an image",
                    "Make a checkpoint, and fork from that."};
  auto record = new_record(caller, std::move(wanted));
  if (!record) co_return record;
  // The sandbox keeps its root alive until the image does.
  auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  if (keep == Keep::memory) CO_RETURN_IF_ERROR(expect_savable_processes(sandboxes, *sandbox));
  const auto snapshot = co_await sandboxes.collector.claim();
  if (!snapshot) co_return snapshot.error();
  const Image base = sandbox->record().image;
  record->image.environment.insert(base.environment.begin(), base.environment.end());
  record->image.root = base.files();
  record->image.user = base.user;
  record->image.workdir = base.workdir;
  record->image.snapshot = *snapshot;
  record->is_template = sandbox->record().becomes_template;
  SandboxRecord heir;
  for (LifecycleHooks* hooks : sandboxes.registry.hooks()) hooks->on_fork(sandbox->record(), heir);
  record->feature_json = to_text(heir.feature_json);

  Host& host = sandboxes.hosts.local();
  const auto copied = co_await sandboxes.lifecycle.snapshot(
      *lock, {.to = *snapshot, .memory = keep == Keep::memory});
  record->bytes = (co_await host.measure(*snapshot)).value_or(0);
  if (copied.value_or(false)) {
    const auto saved = (co_await host.statistics(*snapshot)).value_or(Statistics{});
    record->bytes += saved.dump_bytes;
    record->processes = describe_processes(sandboxes, *sandbox, saved.saved_memory_bytes);
  }
  Result<> added = copied ? Result<>() : copied.error();
  if (added) added = co_await add_image(sandboxes, caller, *record);
  lock->release();
  co_await sandboxes.collector.unpin(*snapshot);
  co_return added ? record : added.error();
}

Task<Result<ImageRecord>> import_image(Sandboxes& sandboxes, Caller caller, Layers layers,
                                       NewImage wanted, std::stop_token stop) {
  auto record = new_record(caller, wanted);
  if (!record) co_return record;
  for (const std::int64_t size : layers.sizes)
    record->bytes += std::min(size, import_limits.disk_bytes);
  CO_RETURN_IF_ERROR(admit_image(sandboxes, caller, *record));
  co_return co_await make_image_of_layers(
      sandboxes, std::move(caller), std::nullopt,
      std::bind_front(&write_uploaded_layers, std::move(layers), std::move(stop)),
      std::move(wanted));
}

Task<Result<ImageRecord>> make_image_of_layers(Sandboxes& sandboxes, Caller caller,
                                               std::optional<Image> base, LayerWriter write,
                                               NewImage wanted) {
  auto record = new_record(caller, std::move(wanted));
  if (!record) co_return record;
  record->image.environment.emplace("PATH", default_search_path);
  InstancePins pins(sandboxes.collector);
  if (base) CO_RETURN_IF_ERROR(sandboxes.images.hold(*base, pins));
  const auto instance = co_await pins.claim();
  Result<> made = instance ? Result<>() : instance.error();
  if (made)
    made = co_await with_helper(
        sandboxes.registry, caller,
        unpack_layers(sandboxes, *instance, std::move(base), std::move(write), *record));
  if (made) made = co_await add_image(sandboxes, caller, *record);
  co_await pins.release();
  co_return made ? record : made.error();
}

Task<Result<ImageRecord>> tag_image(Sandboxes& sandboxes, Caller caller, ImageRecord original,
                                    std::string name) {
  auto record = new_record(caller, {.name = std::move(name)});
  if (!record) co_return record;
  if (record->name == original.name) co_return original;
  InstancePins pins(sandboxes.collector);
  CO_RETURN_IF_ERROR(sandboxes.images.hold(original.image, pins));
  ImageRecord twin = std::move(original);

  twin.image.id = record->image.id;
  twin.name = record->name;
  twin.owner = record->owner;
  twin.created_unix_ms = record->created_unix_ms;
  const auto added = co_await add_image(sandboxes, caller, twin);
  co_await pins.release();
  co_return added ? Result<ImageRecord>(twin) : added.error();
}

Result<> check_new_image(const Caller& caller, const NewImage& wanted) {
  RETURN_IF_ERROR(new_record(caller, wanted));
  return {};
}

Task<Result<ImageRecord>> build_image(Sandboxes& sandboxes, Caller caller, Build build,
                                      NewImage wanted, std::stop_token stop,
                                      wire::EventSink on_event) {
  CO_RETURN_IF_ERROR(new_record(caller, wanted));
  for (const auto& step : build.steps) {
    CO_RETURN_IF_ERROR(check_environment(step.env));
  }
  NewSandbox scaffold;
  scaffold.name = "build-" + random_text(8);
  scaffold.ttl_seconds = build_ttl_seconds;
  scaffold.profile = build.profile;
  scaffold.image = build.base;
  scaffold.without_setup = true;
  scaffold.host = local_host;
  const auto sandbox = co_await create_sandbox(sandboxes, caller, scaffold);
  if (!sandbox) co_return sandbox.error();
  const auto ran = co_await run_steps(sandboxes, caller, *sandbox, std::move(build.steps), stop,
                                      std::move(on_event));
  Result<ImageRecord> record = ran ? Result<ImageRecord>() : ran.error();
  if (ran)
    record = co_await save_image(sandboxes, caller, *sandbox, std::move(wanted), Keep::files, stop);
  std::ignore = co_await sandboxes.lifecycle.remove(*sandbox);
  co_return record;
}

}  // namespace paddock
