#pragma once

#include "hosts/containers/kubernetes_objects.h"

namespace paddock {

// For an operator that runs as a pod, with its service account.
Task<Result<std::unique_ptr<Host>>> open_kubernetes_host(KubernetesSettings settings);

}  // namespace paddock
