#include "hosts/containers/docker_images.h"

#include <fmt/core.h>

#include "base/text.h"
#include "hosts/containers/docker_login.h"

namespace paddock::docker {
namespace {

// Docker stacks about 120.
constexpr std::size_t max_layers = 110;

Form repository_and_tag(const std::string& name) {
  const auto colon = name.rfind(':');
  return {{"repo", name.substr(0, colon)}, {"tag", name.substr(colon + 1)}};
}

// A failure comes as a line of the answer.
Task<Result<>> make_image(const EngineApi& api, http::Request request) {
  const auto connection = co_await api.open(std::move(request), long_limit);
  if (!connection) co_return connection.error();
  const Alarm time_limit(after(long_limit), [&] { (*connection)->abort(); });
  for (JsonLines lines(*connection);;) {
    const auto line = co_await lines.next();
    if (!line || line->is_null()) co_return line ? Result<>() : line.error();
    if (const std::string error = text_at(*line, "error"); !error.empty())
      co_return Error{Code::unavailable, "Docker says: " + one_line(error, 1000), {}};
  }
}

}  // namespace

Task<Result<std::optional<Image>>> find_image(const EngineApi& api, std::string name) {
  const auto image = co_await api.call("GET", path({"images", name, "json"}));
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

Task<Result<Image>> pull_image(const EngineApi& api, Workers& workers, std::string name) {
  // Without a tag, Docker would pull them all.
  const bool is_tagged = name.find(':', name.rfind('/') + 1) != std::string::npos;
  http::Request request{
      "POST", path({"images", "create"}, {{"fromImage", is_tagged ? name : name + ":latest"}})};
  if (const auto login = co_await workers.run([&] { return login_for(name); }); !login.empty())
    request.headers.lines.emplace_back("X-Registry-Auth", login);
  const auto pulled = co_await make_image(api, std::move(request));
  Result<std::optional<Image>> image = pulled ? Result<std::optional<Image>>() : pulled.error();
  if (pulled) image = co_await find_image(api, name);
  if (image) co_return image->value_or(Image{name});
  co_return Error{
      Code::unavailable,
      fmt::format("the image {} cannot be pulled: {}", quote(name), image.error().cause),
      "Check its name. For a private one, run `docker login` as the operator's user."};
}

Task<Result<>> import_image(const EngineApi& api, std::string name, Source archive) {
  Form query = repository_and_tag(name);
  query.emplace_back("fromSrc", "-");
  return make_image(api, {.method = "POST",
                          .target = path({"images", "create"}, std::move(query)),
                          .streamed_body = std::move(archive)});
}

Task<Result<>> save_root(const EngineApi& api, json::value container, bool has_changed,
                         std::string name) {
  const std::string below = text_at(container, "Image");
  Form query = repository_and_tag(name);
  if (!has_changed) co_return co_await post(api, path({"images", below, "tag"}, std::move(query)));

  const auto image = co_await api.call("GET", path({"images", below, "json"}));
  if (!image) co_return image.error();
  const std::string id = text_at(container, "Id");
  if (items_at(*image, "RootFS.Layers").size() >= max_layers) {
    // All of them as one, on which the next hundred can stand.
    const auto files = co_await api.open({"GET", path({"containers", id, "export"})});
    if (!files) co_return files.error();
    co_return co_await import_image(api, std::move(name), body_of(*files));
  }
  query.insert(query.end(), {{"container", id}, {"pause", "0"}});
  const auto made = co_await api.call("POST", path({"commit"}, query), nullptr, long_limit);
  co_return made ? Result<>() : made.error();
}

}  // namespace paddock::docker
