#include "features/images/project_build.h"

#include "builtin_images/recipes.h"
#include "features/images/image_making.h"
#include "sandboxes/execution.h"
#include "sandboxes/image_export.h"
#include "sandboxes/pipe.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

constexpr auto builder_source =
#include "embedded/src/features/images/builder.py.inc"
    ;

constexpr Milliseconds build_time_limit = 12h;

// What builder.py writes when it ends.
struct BuilderResult {
  std::string failure;
  Strings missing;          // Names of our images that it must be given first.
  std::string unreachable;  // An image that it could not pull.
  std::string base;         // The name of our image that the layers lie on.
  Strings layers;           // Its folders, the lowest first.
  StringMap environment;
  std::string user;
  std::string workdir;
  std::optional<api::DevContainerPlan> plan;

  static void describe(Fields<BuilderResult>& fields) {
    fields.optional("failure", &BuilderResult::failure);
    fields.optional("missing", &BuilderResult::missing);
    fields.optional("unreachable", &BuilderResult::unreachable);
    fields.optional("base", &BuilderResult::base);
    fields.optional("layers", &BuilderResult::layers);
    fields.optional("environment", &BuilderResult::environment);
    fields.optional("user", &BuilderResult::user);
    fields.optional("workdir", &BuilderResult::workdir);
    fields.optional("plan", &BuilderResult::plan);
  }
};

template <class Request>
Task<Result<>> stream_to(GuestConnection guest, Request request, wire::CallOptions options) {
  options.deadline = never;
  CO_RETURN_IF_ERROR(co_await wire::call(guest->open(), std::move(request), std::move(options)));
  co_return Result<>();
}

class ProjectBuild {
 public:
  ProjectBuild(Sandboxes& sandboxes, Call& call, const SandboxHandle& builder,
               api::BuildProject args)
      : sandboxes_(sandboxes), call_(call), builder_(builder), args_(std::move(args)) {}

  Task<Result<BuiltProject>> run() {
    auto built = co_await build();
    std::ignore = co_await builder_.ask(job("--clean"), {.deadline = after(10min)});
    co_return built;
  }

 private:
  [[nodiscard]] GuestConnection guest() const { return builder_.sandbox()->guest; }

  [[nodiscard]] wire::RunJob job(const char* mode) const {
    return {.id = new_id("job"),
            .command = "builder.py",
            .cwd = "/",
            .timeout_ms = build_time_limit.count(),
            .max_bytes = 2 * kib,
            .argv = {folder_ + "/builder.py", mode}};
  }

  // A built-in one that is not built yet has no id.
  Task<> list_our_images() {
    for (const auto name : recipe_names()) {
      if (find_recipe(name)->is_public_name) continue;
      const auto image = co_await sandboxes_.hosts.local().find_image(std::string(name));
      ours_[std::string(name)] = image.value_or(std::nullopt).value_or(Image{});
    }
    for (const ImageRecord& record : sandboxes_.images.list(call_.caller))
      ours_[record.name] = ours_[record.image.id] = record.image;
  }

  Task<Result<BuilderResult>> run_builder() {
    json::object images;
    for (const auto& [name, image] : ours_) images[name] = encode(image);
    const json::object request{{"images", std::move(images)},
                               {"build_args", encode(args_.build_arguments)},
                               {"target", args_.target},
                               {"devcontainer", args_.devcontainer}};
    CO_RETURN_IF_ERROR(
        co_await builder_.ask(wire::WriteFile{folder_ + "/request.json", {to_text(request)}}));
    wire::RunJob building = job("--build");
    building.follow = call_.on_event != nullptr;
    const auto report =
        co_await execute(sandboxes_, builder_, std::move(building), call_.stop, call_.on_event);
    if (!report) co_return report.error();
    notes_ = join({report->state.notes.begin(), report->state.notes.end()}, " ");
    if (report->state.exit_code != 0)
      co_return BuilderResult{.failure = "the builder ended: " + report->err.head.data +
                                         report->err.tail.data};
    const auto file = co_await builder_.ask(
        wire::ReadFile{.path = folder_ + "/result.json", .max_bytes = 4 * mib});
    co_return file ? decode_text<BuilderResult>(file->content.data) : file.error();
  }

  Task<Result<>> load_image(std::string name) {
    if (call_.on_event)
      co_await call_.on_event(
          {"progress", {"giving the builder the image " + name + ", which it keeps"}});
    Image& image = ours_.at(name);
    if (image.id.empty()) {
      const auto built = co_await sandboxes_.hosts.local().build_image(name, false, call_.on_event);
      if (!built) co_return built.error();
      image = *built;
    }
    const wire::ReceiveFile archive{fmt::format("{}/{}.tar", folder_, image.id)};
    co_return co_await pipe_bytes(
        std::bind_front(&send_image_files, std::ref(sandboxes_), image), [&](Source files) {
          return stream_to(guest(), archive, {.stop = call_.stop, .body = std::move(files)});
        });
  }

  Task<Result<>> write_layers(Strings layers, GuestConnection target, std::string folder) const {
    for (const auto& layer : layers) {
      const auto send = [&](wire::EventSink sink, std::stop_token stop) {
        return stream_to(guest(), wire::SendTree{.path = layer, .as_image = true, .as_layer = true},
                         {.stop = std::move(stop), .on_event = std::move(sink)});
      };
      const auto receive = [&](Source files) {
        return stream_to(target, wire::ReceiveTree{folder, true},
                         {.stop = call_.stop, .body = std::move(files)});
      };
      CO_RETURN_IF_ERROR(co_await pipe_bytes(send, receive));
    }
    co_return Result<>();
  }

  [[nodiscard]] Error explain(const BuilderResult& result) const {
    const std::string cause = one_line(trim(result.failure), 2 * kib);
    if (!result.unreachable.empty()) {
      return {Code::not_found, cause,
              fmt::format("{}{}`. {}", api::pull_first_remedy, one_line(result.unreachable, 300),
                          notes_)};
    }
    if (cause.find("quota exceeded") != std::string::npos)
      return {Code::exhausted, cause,
              "Run `paddock image prune`, or build with a profile that has a larger disk."};
    return {Code::invalid_argument, cause, notes_.empty() ? "No image was made." : notes_};
  }

  Task<Result<BuiltProject>> build() {
    CO_RETURN_IF_ERROR(co_await stream_to(guest(), wire::ReceiveTree{folder_ + "/project"},
                                          {.stop = call_.stop, .body = call_.body}));
    CO_RETURN_IF_ERROR(
        co_await builder_.ask(wire::WriteFile{folder_ + "/builder.py", {builder_source}, 0755}));
    co_await list_our_images();

    auto result = co_await run_builder();
    for (std::set<std::string> loaded; result && !result->missing.empty();
         result = co_await run_builder()) {
      for (const auto& name : result->missing) {
        if (!ours_.contains(name) || !loaded.insert(name).second)
          co_return Error{Code::internal, "the builder does not take the image " + quote(name),
                          "Run `paddock image prune`."};
        CO_RETURN_IF_ERROR(co_await load_image(name));
      }
    }
    if (!result) co_return result.error();
    if (!result->failure.empty()) co_return explain(*result);

    NewImage wanted = args_;
    wanted.environment.merge(result->environment);
    wanted.user = result->user;
    wanted.workdir = result->workdir;
    wanted.source = result->plan ? "built from " + args_.devcontainer : "built from a Dockerfile";
    const auto base =
        ours_.contains(result->base) ? std::optional(ours_.at(result->base)) : std::nullopt;
    auto image = co_await make_image_of_layers(
        sandboxes_, call_.caller, base,
        std::bind_front(&ProjectBuild::write_layers, this, result->layers), std::move(wanted));
    if (!image) co_return image.error();
    co_return BuiltProject{std::move(*image), std::move(result->plan)};
  }

  Sandboxes& sandboxes_;
  Call& call_;
  const SandboxHandle& builder_;
  api::BuildProject args_;
  // It lasts for one boot, so nothing is left there even by a crash.
  std::string folder_ = fmt::format("{}/build-{}", wire::guest_spool_path, random_text(12));
  std::map<std::string, Image> ours_;
  std::string notes_;
};

}  // namespace

Task<Result<BuiltProject>> build_project(Sandboxes& sandboxes, Builders& builders, Call& call,
                                         api::BuildProject args) {
  CO_RETURN_IF_ERROR(check_new_image(call.caller, args));
  auto builder = co_await builders.acquire(call.caller, args.profile, call.stop);
  if (!builder) co_return builder.error();
  ProjectBuild build(sandboxes, call, *builder, std::move(args));
  auto built = co_await build.run();
  co_await builders.release(std::move(*builder));
  co_return built;
}

}  // namespace paddock
