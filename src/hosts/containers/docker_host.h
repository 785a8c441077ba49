#pragma once

#include "hosts/host.h"

namespace paddock {

struct DockerSettings {
  std::string host_id;  // It labels all that is ours.
  std::string socket;
  std::string runtime;
  std::string region;
  std::string guest;  // The program's path.
};

Task<Result<std::unique_ptr<Host>>> open_docker_host(DockerSettings settings);

}  // namespace paddock
