#include "frontends/e2b/template_build.h"

#include <fmt/core.h>

#include "archive/tar.h"
#include "base/ids.h"
#include "base/utf8.h"
#include "builtin_images/image_name.h"
#include "builtin_images/recipes.h"
#include "frontends/e2b/file_views.h"
#include "frontends/e2b/start_command.h"
#include "frontends/e2b/template_names.h"

namespace paddock::e2b {
namespace {

constexpr auto steps_script =
#include "embedded/src/frontends/e2b/build_steps.sh.inc"
    ;

constexpr Milliseconds step_time_limit = 2h;
// If the gateway ends meanwhile, this is what removes the build's sandbox.
constexpr std::int64_t sandbox_ttl_seconds = 12 * 3600;
constexpr std::int64_t max_log_bytes = 4 * mib;
constexpr std::int64_t bytes_of_an_entry = 100;
constexpr auto time_to_ask_in = 1h;

// The part of a COPY's source before its first wildcard.
std::string fixed_part(const std::string& source) {
  const auto wildcard = source.find_first_of("*?[{");
  if (wildcard == std::string::npos) return source;
  const auto slash = source.rfind('/', wildcard);
  return slash == std::string::npos ? "." : source.substr(0, slash);
}

// In double quotes, so that the shell fills in variables and runs nothing.
std::string with_only_variables_live(std::string_view value) {
  std::string word = "\"";
  for (std::size_t at = 0; at < value.size(); ++at) {
    const std::string_view rest = value.substr(at);
    if (rest[0] == '"' || rest[0] == '`' || rest[0] == '\\' || rest.starts_with("$(")) word += '\\';
    word += rest[0];
  }
  return word + "\"";
}

// Apart from the names of templates.
std::string name_of_pulled(const std::string& image) { return "pulled/" + image; }

Source source_with(std::string bytes) {
  return [left = std::make_shared<std::string>(std::move(bytes))] {
    return wire::ready<Result<std::string>>(std::exchange(*left, {}));
  };
}

class Builder {
 public:
  Builder(const Services& services, TemplateBuild& build, BuildRecipe recipe)
      : session_{services, build.caller}, build_(build), recipe_(std::move(recipe)) {}

  Task<Result<>> run() {
    const auto built = co_await build();
    if (!sandbox_.empty())
      std::ignore = co_await session_.call("sandbox_delete", {{"sandbox", sandbox_}});
    co_return built;
  }

 private:
  [[nodiscard]] TemplateSettings& settings() const { return build_.settings; }

  Task<> log_event(wire::Event event) {
    if (event.kind == "progress") build_.say("info", event.bytes.data);
    if (event.kind != "stdout" && event.kind != "stderr") co_return;
    std::string& text = unfinished_lines_[event.kind];
    text += event.bytes.data;
    const std::size_t end = text.size() > chunk_bytes ? text.size() : text.rfind('\n') + 1;
    for (const auto line : split(std::string_view(text).substr(0, end), '\n'))
      build_.say("info", line);
    text.erase(0, end);
  }

  Observer logging() { return {.on_event = std::bind_front(&Builder::log_event, this)}; }

  Task<Result<json::value>> run_command(std::string line, std::string user, std::string cwd) {
    const json::object job{{"sandbox", sandbox_},
                           {"command", line},
                           {"user", user},
                           {"cwd", cwd},
                           {"env", encode(variables_)},
                           {"timeout_ms", step_time_limit.count()}};
    const auto ran = co_await session_.call("job_start", job, logging());
    for (const auto& entry : std::exchange(unfinished_lines_, {})) {
      if (!entry.second.empty()) build_.say("info", entry.second);
    }
    if (!ran || number_in(*ran, "exit_code") == 0) co_return ran;
    co_return Error{Code::invalid_argument,
                    fmt::format("exit status {}", number_in(*ran, "exit_code")),
                    text_in(*ran, "note")};
  }

  Task<Result<>> run_own_step(Strings arguments) {
    arguments.insert(arguments.begin(), {"sh", "-c", steps_script, "sh"});
    CO_RETURN_IF_ERROR(co_await run_command(shell_line(arguments), "root", "/"));
    co_return Result<>();
  }

  // BuildKit fetches it, in a sandbox and under the network rules. It is kept for later builds.
  Task<Result<>> pull(std::string image) {
    if (image.find_first_of(" \t\r\n\\$") != std::string::npos)
      co_return Error{Code::invalid_argument, quote(image) + " is not the name of an image", {}};
    const std::string dockerfile = "FROM " + image + "\n";
    std::string archive;
    append_tar_header(archive, {.path = "Dockerfile", .size = std::ssize(dockerfile)});
    archive += dockerfile;
    append_tar_padding(archive, std::ssize(dockerfile));
    append_tar_end(archive);
    Observer observer = logging();
    observer.body = source_with(std::move(archive));
    CO_RETURN_IF_ERROR(co_await session_.call("image_build_project",
                                              {{"image", name_of_pulled(image)}}, observer));
    co_return Result<>();
  }

  Task<Result<Template>> find_base() {
    static const StringMap e2bs_own{{"e2bdev/base", e2b_base_image},
                                    {"e2bdev/code-interpreter", e2b_interpreter_image},
                                    {"e2bdev/desktop", e2b_desktop_image}};
    if (!recipe_.from_template.empty()) co_return find_template(session_, recipe_.from_template);
    const std::string image(without_latest(recipe_.from_image));
    const Recipe* built_in = find_recipe(image);
    const auto& images = session_.services.sandboxes.images;
    const ImageRecord* own = images.find(session_.caller, image);
    if (own != nullptr && settings_of(*own).build_id.empty()) co_return Template{.image = image};
    if (e2bs_own.contains(image)) co_return Template{.image = e2bs_own.at(image)};
    if (built_in != nullptr && !built_in->is_public_name) co_return Template{.image = image};
    if (images.find(session_.caller, name_of_pulled(image)) == nullptr)
      CO_RETURN_IF_ERROR(co_await pull(image));
    co_return Template{.image = name_of_pulled(image)};
  }

  Task<Result<>> begin() {
    build_.say("info", "FROM " + recipe_.from_image + recipe_.from_template);
    const auto base = co_await find_base();
    if (!base) co_return base.error();
    const TemplateSettings& inherited = base->settings;
    settings().user = inherited.user.empty() ? usual_user : inherited.user;
    settings().workdir = inherited.workdir;
    const bool has_own_start = !recipe_.start_command.empty() || !recipe_.ready_command.empty();
    settings().start_command =
        recipe_.start_command.empty() ? inherited.start_command : recipe_.start_command;
    settings().ready_command = has_own_start ? recipe_.ready_command : inherited.ready_command;
    if (recipe_.start_command.empty() && !inherited.start_command.empty()) {
      settings().start_user = inherited.start_user;
      settings().start_workdir = inherited.start_workdir;
    }

    const json::object arguments{{"name", "build-" + random_text(8)},
                                 {"image", base->image},
                                 {"profile", base->profile},
                                 {"host", local_host},
                                 {"cpus", encode(settings().cpus)},
                                 {"memory_bytes", encode(settings().memory_bytes)},
                                 {"disk_gb", encode(settings().disk_gb)},
                                 {"ttl_seconds", sandbox_ttl_seconds},
                                 {"idle_timeout_seconds", 0},
                                 {"labels", {{"e2b-build", build_.name}}},
                                 {"annotations", {{helper_key, "build"}}},
                                 {"wait", true}};
    const auto made = co_await session_.call("sandbox_create", arguments, logging());
    if (!made) co_return made.error();
    sandbox_ = text_in(*made, "id");
    const auto sandbox = session_.services.sandboxes.registry.find(session_.caller, sandbox_);
    if (!sandbox) co_return sandbox.error();
    if ((*sandbox)->record().memory) CO_RETURN_IF_ERROR(co_await reboot());
    if ((*sandbox)->record().image.environment.contains(e2b_variable)) co_return Result<>();

    variables_[e2b_variable] = "true";
    CO_RETURN_IF_ERROR(co_await run_own_step({"tools"}));
    CO_RETURN_IF_ERROR(co_await run_command(
        shell_line({"sh", "-euc", std::string(e2b_user_script())}), "root", "/"));
    co_return Result<>();
  }

  Task<Result<>> reboot() {
    CO_RETURN_IF_ERROR(
        co_await session_.call("sandbox_stop", {{"sandbox", sandbox_}, {"memory", false}}));
    CO_RETURN_IF_ERROR(co_await session_.call("sandbox_start", {{"sandbox", sandbox_}}));
    co_return Result<>();
  }

  // A relative path starts at the workdir, or else at the user's home. A last slash stays.
  Task<Result<std::string>> absolute(std::string path) {
    if (path.starts_with('/')) co_return path;
    if (!settings().workdir.empty() && !path.starts_with('~'))
      co_return settings().workdir + "/" + path;
    const json::object home{{"sandbox", sandbox_}, {"path", "~"}, {"owner", settings().user}};
    const auto details = co_await session_.call("file_describe", home, {.quiet = true});
    if (!details) co_return details.error();
    co_return text_in(*details, "path") + "/" + path.substr(path.starts_with('~') ? 1 : 0);
  }

  Task<Result<>> copy(BuildStep step) {
    step.args.resize(4);
    if (!step.files) co_return Error{Code::invalid_argument, "its files were not uploaded", {}};
    const auto destination = co_await absolute(step.args[1]);
    if (!destination) co_return destination.error();
    const std::string unpacked = "/tmp/copy-" + random_text(12);
    const Observer observer{.body = Uploads::content_of(step.files)};
    CO_RETURN_IF_ERROR(co_await session_.call(
        "archive_put", {{"sandbox", sandbox_}, {"path", unpacked}, {"host", true}}, observer));
    const std::string source = fixed_part(step.args[0]);
    co_return co_await run_own_step(
        {source == step.args[0] ? "copy" : "copy-matches", unpacked, source, *destination,
         step.args[2].empty() ? settings().user : step.args[2], step.args[3]});
  }

  Task<Result<>> fill_in_variables(std::string& text) {
    if (text.find('$') == std::string::npos) co_return Result<>();
    const json::object job{{"sandbox", sandbox_},
                           {"command", "printf %s " + with_only_variables_live(text)},
                           {"user", settings().user},
                           {"cwd", "/"},
                           {"env", encode(variables_)}};
    const auto filled = co_await session_.call("job_start", job);
    if (!filled) co_return filled.error();
    if (number_in(*filled, "exit_code") == 0) text = text_in(*filled, "stdout");
    co_return Result<>();
  }

  Task<Result<>> set_variables(Strings pairs) {
    if (pairs.size() % 2 != 0)
      co_return Error{Code::invalid_argument, "a variable has no value", {}};
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      CO_RETURN_IF_ERROR(co_await fill_in_variables(pairs[at + 1]));
      variables_[pairs[at]] = pairs[at + 1];
    }
    co_return Result<>();
  }

  Task<Result<>> perform(BuildStep step) {
    if (step.args.empty()) co_return Error{Code::invalid_argument, "it has no arguments", {}};
    const std::string& first = step.args[0];
    if (step.type == "ENV") co_return co_await set_variables(step.args);
    // A command has its own shell, and the SDK has looked up a source as it stands.
    for (std::size_t at = step.type == "RUN" || step.type == "COPY" ? 1 : 0; at < step.args.size();
         ++at)
      CO_RETURN_IF_ERROR(co_await fill_in_variables(step.args[at]));
    if (step.type == "COPY") co_return co_await copy(std::move(step));
    if (step.type == "USER") co_return co_await run_own_step({"user", settings().user = first});
    if (step.type == "WORKDIR") {
      const auto folder = co_await absolute(first);
      if (!folder) co_return folder.error();
      settings().workdir = clean_path(*folder);
      co_return co_await run_own_step({"folder", settings().workdir, settings().user});
    }
    const bool names_user = step.args.size() > 1 && !step.args[1].empty();
    const auto ran = co_await run_command(first, names_user ? step.args[1] : settings().user,
                                          settings().workdir.empty() ? "~" : settings().workdir);
    co_return ran
        ? Result<>()
        : ran.error().during(fmt::format("failed to run command '{}'", one_line(first, 500)));
  }

  Task<Result<>> save() {
    const bool starts = !settings().start_command.empty();
    CO_RETURN_IF_ERROR(co_await run_own_step({"open"}));
    if (settings().start_user.empty()) {
      settings().start_user = settings().user;
      settings().start_workdir = settings().workdir.empty() ? "~" : settings().workdir;
    }
    // No process of a step belongs in the template.
    if (starts) CO_RETURN_IF_ERROR(co_await reboot());
    if (starts || !settings().ready_command.empty()) {
      build_.say("info", "Running the start command, and waiting until it is ready");
      CO_RETURN_IF_ERROR(co_await run_start_command(
          session_, {sandbox_, settings(), variables_, logging().on_event}));
    }
    const std::string first = TemplateName{build_.name, build_.tags[0]}.image();
    const json::object image{
        {"sandbox", sandbox_},
        {"image", first},
        {"memory", starts && session_.services.sandboxes.capabilities_of({}).keeps_memory},
        {"env", encode(variables_)},
        {"labels", {{settings_key, to_text(encode(settings()))}}}};
    CO_RETURN_IF_ERROR(co_await session_.call("image_save", image));
    for (const auto& tag : build_.tags) {
      CO_RETURN_IF_ERROR(co_await session_.call(
          "image_tag", {{"image", first}, {"name", TemplateName{build_.name, tag}.image()}}));
    }
    co_return Result<>();
  }

  Task<Result<>> build() {
    build_.step = "base";
    CO_RETURN_IF_ERROR(co_await begin());
    for (std::size_t number = 1; BuildStep & step : recipe_.steps) {
      build_.step = std::to_string(number++);

      const std::string what = step.args.empty() ? "" : step.args[0];
      build_.say("info",
                 fmt::format("[{}/{}] {} {}", build_.step, recipe_.steps.size(), step.type, what));
      const std::string type = step.type;
      if (auto done = co_await perform(std::move(step)); !done)
        co_return type == "RUN" ? done.error()
                                : done.error().during(type + " " + one_line(what, 200));
    }
    build_.step = "finalize";
    co_return co_await save();
  }

  Session session_;
  TemplateBuild& build_;
  BuildRecipe recipe_;
  std::string sandbox_;
  StringMap variables_;
  StringMap unfinished_lines_;
};

}  // namespace

void TemplateBuild::say(std::string_view level, std::string_view message) {
  if (log_bytes > max_log_bytes && level == "info") return;
  log_bytes += bytes_of_an_entry + std::ssize(message);
  if (log_bytes > max_log_bytes && level == "info") message = "The rest of the output is left out.";
  log.push_back({{"timestamp", format_exact_time(unix_ms())},
                 {"level", level},
                 {"message", repair_utf8(message)}});
}

Task<> run_build(const Services& services, std::shared_ptr<TemplateBuild> build,
                 BuildRecipe recipe) {
  Builder builder(services, *build, std::move(recipe));
  const auto built = co_await builder.run();
  if (!built) build->failure = built.error().text();
  build->say(built ? "info" : "error", built ? "The template is ready" : build->failure);
  build->status = built ? BuildStatus::ready : BuildStatus::error;
  build->kept_until = after(time_to_ask_in);
}

}  // namespace paddock::e2b
