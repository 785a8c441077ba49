#pragma once

#include "base/loop.h"
#include "hosts/containers/api.h"
#include "net/url.h"
#include "os/process.h"

namespace paddock::docker {

// For what takes as long as there are files to move.
inline constexpr auto long_limit = 6h;

// The engine at that socket, in a version of its API that both sides speak.
Task<Result<EngineApi>> connect(std::string socket);

inline std::string path(Strings segments, Form query = {}) {
  return Target{std::move(segments), std::move(query)}.text();
}

// A call whose answer matters only if it is a refusal.
Task<Result<>> post(const EngineApi& api, std::string target, json::value body = nullptr);

// By name or id, with the volumes that only it has. Succeeds if there is none.
Task<Result<>> remove_container(const EngineApi& api, std::string container);

// Whether the Engine fills an empty volume with what the image has in its place.
enum class EmptyVolume : std::uint8_t { stays_empty, filled_from_image };
enum class VolumeAccess : std::uint8_t { writable, read_only };

json::value volume_mount(const std::string& volume, const char* target, EmptyVolume empty,
                         VolumeAccess access = VolumeAccess::writable);

}  // namespace paddock::docker
