#pragma once

#include "base/loop.h"
#include "base/process.h"
#include "hosts/containers/api.h"
#include "net/url.h"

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

// With `seeded`, an empty volume begins with what the image has in that place.
json::value volume_mount(const std::string& volume, const char* target, bool seeded,
                         bool read_only = false);

}  // namespace paddock::docker
