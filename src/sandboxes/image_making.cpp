#include "sandboxes/image_making.h"

#include <fmt/core.h>

#include <numeric>

#include "base/ids.h"
#include "base/undo.h"
#include "sandboxes/creation.h"
#include "sandboxes/execution.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr Limits import_limits{2000, 2 * gib, 64 * gb, 16};
constexpr auto step_time_limit = 2h;
// If the gateway dies meanwhile, this is what removes a build's sandbox.
constexpr std::int64_t build_ttl_seconds = 12 * 3600;

Result<ImageRecord> new_record(const Caller& caller, NewImage wanted) {
  auto name = image_name(wanted.name);
  if (!name) return name.error();
  if (auto limits = limits_of_size(wanted.size); !limits && !wanted.size.empty())
    return limits.error();
  if (auto valid = check_environment(wanted.environment); !valid) return valid.error();
  return ImageRecord{caller.workspace,
                     std::move(*name),
                     std::move(wanted.source),
                     lowercase(wanted.size),
                     {.id = new_id("img"), .environment = std::move(wanted.environment)},
                     unix_ms(),
                     caller.person};
}

// An image that it replaces makes room.
Result<> admit_image(const Sandboxes& sandboxes, const Caller& caller, const ImageRecord& record) {
  const ImageRecord* old = sandboxes.images.find(caller, record.name);
  return sandboxes.registry.oversight.admit_more(
      caller, {.disk_bytes = record.bytes - (old != nullptr ? old->bytes : 0)});
}

Task<Result<>> add_image(Sandboxes& sandboxes, Caller caller, ImageRecord record) {
  const auto fits = admit_image(sandboxes, caller, record);
  co_return fits ? co_await sandboxes.images.add(std::move(record)) : fits;
}

// Runs work that starts a machine without a record.
Task<Result<>> with_helper(Registry& registry, Caller caller, Task<Result<>> work) {
  constexpr int max_helpers = 8;
  if (std::ranges::count(registry.helpers, caller.workspace, &Caller::workspace) >= max_helpers) {
    co_return Error{
        Code::exhausted,
        fmt::format("a workspace imports or exports at most {} images at once", max_helpers),
        "Try again when one of those has ended."};
  }
  if (auto fits = registry.oversight.admit_more(caller, {.running = 1}); !fits) co_return fits;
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

Task<Result<>> unpack_layers(Sandboxes& sandboxes, std::string machine, Layers layers,
                             std::stop_token stop) {
  if (auto made = co_await sandboxes.hosts.local().create({machine, empty_image, import_limits});
      !made)
    co_return made;
  // It has no profile, and so no network.
  const auto link =
      co_await sandboxes.lifecycle.launch({.id = machine, .name = "import", .machine = machine});
  if (!link) co_return link.error();
  Slicer slicer(std::move(layers.bytes));
  for (std::size_t index = 0; index < layers.sizes.size(); ++index) {
    const auto unpacked = co_await wire::call(
        (*link)->open(), wire::ReceiveTree{wire::workspace_path, true},
        {.deadline = never, .stop = stop, .body = slicer.part(layers.sizes[index])});
    if (!unpacked) co_return unpacked.error().during(fmt::format("layer {} is refused", index + 1));
  }
  if (!co_await slicer.at_end())
    co_return Error{Code::invalid_argument, "the body goes on after its layers",
                    "Check layer_bytes."};
  if (auto stopped = co_await sandboxes.hosts.local().stop({machine, false}); !stopped)
    co_return stopped;
  co_return co_await sandboxes.hosts.local().make_root(machine);
}

Task<Result<>> send_root(Sandboxes& sandboxes, std::string machine, Image image,
                         wire::EventSink sink, std::stop_token stop) {
  if (auto made =
          co_await sandboxes.hosts.local().create(MachineSpec::of(machine, image, import_limits));
      !made)
    co_return made;
  const auto link =
      co_await sandboxes.lifecycle.launch({.id = machine, .name = "sandbox", .machine = machine});
  if (!link) co_return link.error();
  const auto sent = co_await wire::call(
      (*link)->open(), wire::SendTree{"/", true},
      {.deadline = never, .stop = std::move(stop), .on_event = std::move(sink)});
  co_return sent ? Result<>() : sent.error();
}

Task<Result<>> run_step(Sandboxes& sandboxes, const Visit& visit, BuildStep step,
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
      co_await execute(sandboxes, visit, std::move(job), std::move(stop), std::move(on_event));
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
  const auto visit = co_await sandboxes.enter(std::move(caller), sandbox->record.id, stop);
  if (!visit) co_return visit.error();
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const auto place = fmt::format("step {} of {}", index + 1, steps.size());
    if (on_event) co_await on_event({"progress", {place + ": " + one_line(steps[index].run, 200)}});
    if (auto done = co_await run_step(sandboxes, *visit, steps[index], stop, on_event); !done)
      co_return done.error().during(place);
  }
  co_return Result<>();
}

}  // namespace

void BuildStep::describe(Fields<BuildStep>& fields) {
  fields.required("run", &BuildStep::run).max_bytes(100'000);
  fields.optional("cwd", &BuildStep::cwd).max_bytes(4095);
  fields.optional("env", &BuildStep::env).max_bytes(200 * kib);
}

Task<Result<>> send_image_files(Sandboxes& sandboxes, Image image, wire::EventSink sink,
                                std::stop_token stop) {
  Pins pins(sandboxes.inventory);
  if (auto held = sandboxes.images.hold(image, pins); !held) co_return held;
  const auto machine = co_await sandboxes.inventory.claim();
  const auto sent = machine ? co_await send_root(sandboxes, *machine, std::move(image),
                                                 std::move(sink), std::move(stop))
                            : Result<>(machine.error());
  if (machine) co_await sandboxes.inventory.unpin(*machine);
  co_await pins.release();
  co_return sent;
}

Task<Result<>> export_image(Sandboxes& sandboxes, Caller caller, Image image, wire::EventSink sink,
                            std::stop_token stop) {
  return with_helper(
      sandboxes.registry, std::move(caller),
      send_image_files(sandboxes, std::move(image), std::move(sink), std::move(stop)));
}

Task<Result<ImageRecord>> save_image(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                     NewImage wanted, std::stop_token stop) {
  if (!sandbox->record.host_key().empty())
    co_return Error{Code::conflict, "only a sandbox on the local host can become an image",
                    "Make a checkpoint, and fork from that."};
  auto record = new_record(caller, std::move(wanted));
  if (!record) co_return record;
  // The sandbox keeps its root alive until the image does.
  auto turn = co_await take_turn(sandbox, std::move(stop));
  if (!turn) co_return turn.error();
  const auto snapshot = co_await sandboxes.inventory.claim();
  if (!snapshot) co_return snapshot.error();
  const Image base = sandbox->record.image;
  record->image.environment.insert(base.environment.begin(), base.environment.end());
  record->image.root = base.files();
  record->image.snapshot = *snapshot;
  const auto copied = co_await sandboxes.lifecycle.snapshot(sandbox, {.to = *snapshot});
  record->bytes = (co_await sandboxes.hosts.local().measure(*snapshot)).value_or(0);
  const auto added =
      copied ? co_await add_image(sandboxes, caller, *record) : Result<>(copied.error());
  turn->reset();
  co_await sandboxes.inventory.unpin(*snapshot);
  co_return added ? record : added.error();
}

Task<Result<ImageRecord>> import_image(Sandboxes& sandboxes, Caller caller, Layers layers,
                                       NewImage wanted, std::stop_token stop) {
  auto record = new_record(caller, std::move(wanted));
  if (!record) co_return record;
  for (const std::int64_t size : layers.sizes)
    record->bytes += std::min(size, import_limits.disk_bytes);
  if (auto fits = admit_image(sandboxes, caller, *record); !fits) co_return fits.error();
  const auto machine = co_await sandboxes.inventory.claim();
  if (!machine) co_return machine.error();
  record->image.root = *machine;
  record->image.environment.emplace("PATH", default_search_path);
  auto made =
      co_await with_helper(sandboxes.registry, caller,
                           unpack_layers(sandboxes, *machine, std::move(layers), std::move(stop)));
  if (made) made = co_await add_image(sandboxes, caller, *record);
  co_await sandboxes.inventory.unpin(*machine);
  co_return made ? record : made.error();
}

Task<Result<ImageRecord>> build_image(Sandboxes& sandboxes, Caller caller, Build build,
                                      NewImage wanted, std::stop_token stop,
                                      wire::EventSink on_event) {
  if (auto valid = new_record(caller, wanted); !valid) co_return valid;
  for (const auto& step : build.steps) {
    if (auto valid = check_environment(step.env); !valid) co_return valid.error();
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
  auto record = ran ? co_await save_image(sandboxes, caller, *sandbox, std::move(wanted), stop)
                    : Result<ImageRecord>(ran.error());
  std::ignore = co_await sandboxes.lifecycle.remove(*sandbox);
  co_return record;
}

}  // namespace paddock
