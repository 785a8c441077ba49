#include "hosts/containers/docker_api.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "net/sockets.h"

namespace paddock::docker {
namespace {

constexpr std::int64_t lowest_minor_version = 41;  // Of Engine 20.10.

Task<Result<Socket>> connect_to(std::string socket) {
  const auto opened = connect_unix(socket);
  if (!opened) co_return opened.error();
  co_return Socket{*opened};
}

}  // namespace

Task<Result<EngineApi>> connect(std::string socket) {
  EngineApi api("Docker", std::bind_front(&connect_to, std::move(socket)),
                [] { return http::Headers{{{"Host", "docker"}}}; });
  const auto about = co_await api.call("GET", "/version");
  if (!about) co_return about.error();
  const std::string oldest = text_at(*about, "MinAPIVersion");
  const auto minor = parse_integer(oldest.substr(oldest.find('.') + 1)).value_or(0);
  api.set_prefix(fmt::format("/v1.{}", std::max(minor, lowest_minor_version)));
  co_return api;
}

Task<Result<>> post(const EngineApi& api, std::string target, json::value body) {
  const auto answer = co_await api.call("POST", std::move(target), std::move(body));
  co_return answer ? Result<>() : answer.error();
}

Task<Result<>> remove_container(const EngineApi& api, std::string container) {
  return api.tell("DELETE",
                  path({"containers", std::move(container)}, {{"force", "1"}, {"v", "1"}}));
}

json::value volume_mount(const std::string& volume, const char* target, EmptyVolume empty,
                         VolumeAccess access) {
  return {{"Type", "volume"},
          {"Source", volume},
          {"Target", target},
          {"ReadOnly", access == VolumeAccess::read_only},
          {"VolumeOptions", json::object{{"NoCopy", empty == EmptyVolume::stays_empty}}}};
}

}  // namespace paddock::docker
