#include "hosts/containers/docker_guest.h"

#include <fmt/core.h>

#include "archive/tar.h"
#include "base/text.h"
#include "crypto/sha256.h"
#include "hosts/containers/docker_images.h"
#include "wire/guest_protocol.h"
#include "wire/rpc.h"

namespace paddock::docker {
namespace {

std::string archive_of(const char* name, std::string_view content) {
  std::string archive;
  append_tar_header(archive, {.path = name, .mode = 0755, .size = std::ssize(content)});
  append_tar_padding(archive += content, std::ssize(content));
  append_tar_end(archive);
  return archive;
}

}  // namespace

GuestVolume::GuestVolume(const EngineApi& api, const std::string& host_id, std::string program)
    : api_(api),
      program_(std::move(program)),
      name_("paddock-guest-" + sha256(host_id + program_).substr(0, 16)) {}

json::value GuestVolume::mount() const {
  return volume_mount(name_, wire::container_guest_folder, EmptyVolume::stays_empty,
                      VolumeAccess::read_only);
}

Task<Result<>> GuestVolume::install(std::string image) {
  const auto permit = co_await installing_.acquire();
  if (installed_ && co_await api_.call("GET", path({"volumes", name_}))) co_return Result<>();
  std::ignore = co_await remove_container(api_, name_);
  json::object wanted{{"Image", image},
                      {"Entrypoint", encode(Strings{wire::container_guest_path})}};
  wanted["HostConfig"].emplace_object()["Mounts"] =
      json::array(1, volume_mount(name_, wire::container_guest_folder, EmptyVolume::stays_empty));
  CO_RETURN_IF_ERROR(
      co_await post(api_, path({"containers", "create"}, {{"name", name_}}), wanted));
  const http::Request upload{
      .method = "PUT",
      .target = path({"containers", name_, "archive"}, {{"path", wire::container_guest_folder}}),
      .body = archive_of("guest", program_)};
  const auto uploaded = co_await api_.open(upload);
  std::ignore = co_await remove_container(api_, name_);
  installed_ = uploaded.has_value();
  co_return uploaded ? Result<>() : uploaded.error();
}

// Whether a file that the guest writes to its root can be seen from outside.
Task<Result<bool>> GuestVolume::run_probe(std::string name, std::string runtime) {
  constexpr auto mark = "/mark";
  const std::string image = name + ":latest";
  const Source files = [archive = archive_of("empty", "")]() mutable {
    return wire::ready<Result<std::string>>(std::exchange(archive, {}));
  };
  auto done = co_await import_image(api_, image, files);
  if (done) done = co_await install(image);
  const json::object wanted{
      {"Image", image},
      {"Entrypoint", encode(Strings{wire::container_guest_path, "--touch", mark})},
      {"HostConfig",
       json::object{
           {"Mounts", json::array(1, mount())}, {"NetworkMode", "none"}, {"Runtime", runtime}}}};
  if (done) done = co_await post(api_, path({"containers", "create"}, {{"name", name}}), wanted);
  if (done) done = co_await post(api_, path({"containers", name, "start"}));
  if (!done) co_return done.error();

  const auto ended = co_await api_.call("POST", path({"containers", name, "wait"}));
  if (!ended) co_return ended.error();
  if (const auto status = number_in(*ended, "StatusCode"); status != 0)
    co_return Error{Code::unavailable, fmt::format("a container ended with status {}", status), {}};
  const auto file =
      co_await api_.open({"GET", path({"containers", name, "archive"}, {{"path", mark}})});
  if (!file && file.error().code != Code::not_found) co_return file.error();
  co_return file.has_value();
}

Task<Result<>> GuestVolume::check_runtime(std::string runtime) {
  const std::string name = name_ + "-probe";
  std::ignore = co_await remove_container(api_, name);
  const auto seen = co_await run_probe(name, runtime);
  std::ignore = co_await remove_container(api_, name);
  std::ignore = co_await api_.tell("DELETE", path({"images", name}));
  if (!seen) co_return seen.error().during("cannot try the runtime " + quote(runtime));
  if (*seen) co_return Result<>();
  co_return Error{
      Code::conflict,
      fmt::format(
          "the runtime {} hides what a container writes from the engine, so every sleep and "
          "fork would lose the files outside /workspace",
          quote(runtime)),
      R"(For gVisor, give it "runtimeArgs": ["--overlay2=none"] in the engine's daemon.json, and reload the engine.)"};
}

}  // namespace paddock::docker
