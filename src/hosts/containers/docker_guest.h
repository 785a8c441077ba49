#pragma once

#include "hosts/containers/docker_api.h"

namespace paddock::docker {

// The guest program, in a volume that every container mounts. Each version has its own.
class GuestVolume {
 public:
  GuestVolume(const EngineApi& api, const std::string& host_id, std::string program);

  // Files reach a volume only through a container, which is made of `image` and need not run.
  Task<Result<>> install(std::string image);

  // For a container's Mounts.
  [[nodiscard]] json::value mount() const;

  // Whether the engine sees what a container of that runtime writes. If not, it would be lost at
  // each sleep and be missing from each copy.
  Task<Result<>> check_runtime(std::string runtime);

 private:
  Task<Result<bool>> run_probe(std::string name, std::string runtime);

  const EngineApi& api_;
  std::string program_;
  std::string name_;
  bool installed_ = false;
  Semaphore installing_;
};

}  // namespace paddock::docker
