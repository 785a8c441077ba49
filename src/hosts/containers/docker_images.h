#pragma once

#include "base/workers.h"
#include "builtin_images/image.h"
#include "hosts/containers/docker_api.h"

namespace paddock::docker {

// Empty if the engine does not have it.
Task<Result<std::optional<Image>>> find_image(const EngineApi& api, std::string name);

// With the operator's own login, which `workers` look up.
Task<Result<Image>> pull_image(const EngineApi& api, Workers& workers, std::string name);

// From a tar archive of a root file system. `name` has a tag.
Task<Result<>> import_image(const EngineApi& api, std::string name, Source archive);

// Makes the image `name` of a container's files. `container` is as the engine describes it. Unless
// `has_changed`, that is only another name for the container's own image.
Task<Result<>> save_root(const EngineApi& api, json::value container, bool has_changed,
                         std::string name);

}  // namespace paddock::docker
