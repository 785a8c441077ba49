#pragma once

// The claims and pods that stand for instances. Pure.

#include "hosts/host.h"
#include "net/address.h"

namespace paddock {

struct KubernetesSettings {
  std::string host_id;  // It labels all that is ours.
  std::string region;
  std::string space;         // The namespace.
  std::string guest_image;   // The operator's own.
  std::string image_prefix;  // Before the name of a built-in image.
  std::string runtime_class;
  std::string storage_class;
  StringMap node_selector;
  Milliseconds start_timeout = 2min;
  bool allow_open_network = false;  // Even if the cluster does not enforce NetworkPolicy.
};

inline constexpr auto kubernetes_host_label = "paddock-host";

json::object claim_for(const KubernetesSettings& settings, const InstanceSpec& spec);
Result<InstanceSpec> spec_of_claim(const json::value& claim);
enum class PodUse : std::uint8_t { sandbox, copying };

// A pod for `copying` only holds the claim while its files are read or written.
json::object pod_for(const KubernetesSettings& settings, const InstanceSpec& spec, PodUse use);

// It is placed as a sandbox's pod is, and succeeds if it is kept from connecting to `listener`.
json::object probe_pod(const KubernetesSettings& settings, const InstanceId& instance,
                       const HostPort& listener);

struct PodState {
  bool running = false;
  bool hopeless = false;
  bool temporary = false;  // It is no sandbox's.
  std::string reason;      // Why it is not running.
};
PodState state_of(const json::value& pod);

}  // namespace paddock
