#include "hosts/containers/kubernetes_objects.h"

#include <fmt/format.h>

#include "hosts/containers/api.h"
#include "hosts/containers/container_host.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

constexpr auto spec_annotation = "paddock-spec";
constexpr auto role_label = "paddock-role";

json::object metadata(const KubernetesSettings& settings, const InstanceSpec& spec,
                      const char* role) {
  return {
      {"name", engine_name(spec.instance)},
      {"labels", encode(StringMap{{kubernetes_host_label, settings.host_id}, {role_label, role}})},
      {"annotations", encode(StringMap{{spec_annotation, to_text(encode(spec))}})}};
}

json::value amounts(std::int64_t cpu_millis, std::int64_t memory_bytes) {
  return encode(
      StringMap{{"cpu", fmt::format("{}m", cpu_millis)}, {"memory", std::to_string(memory_bytes)}});
}

json::value mount(const char* volume, const char* path, bool read_only = false) {
  return {{"name", volume}, {"mountPath", path}, {"readOnly", read_only}};
}

// Most kinds of claim serve one node at a time, so all pods that mount a volume run on the same.
void add_shared_mounts(json::object& pod, const std::vector<SharedMount>& mounts) {
  json::object& wanted = pod["spec"].as_object();
  json::object& labels = pod["metadata"].at("labels").as_object();
  json::array neighbours;
  for (const SharedMount& shared : mounts) {
    const std::string claim = engine_name(shared.volume);
    wanted["containers"]
        .at(0)
        .at("volumeMounts")
        .as_array()
        .push_back(mount(claim.c_str(), shared.target.c_str(), !shared.writable));
    if (!labels.emplace(claim, "mounted").second) continue;
    wanted["volumes"].as_array().push_back(
        {{"name", claim}, {"persistentVolumeClaim", json::object{{"claimName", claim}}}});
    neighbours.push_back(
        {{"topologyKey", "kubernetes.io/hostname"},
         {"labelSelector", json::object{{"matchLabels", json::object{{claim, "mounted"}}}}}});
  }
  if (neighbours.empty()) return;
  wanted["affinity"]
      .emplace_object()["podAffinity"]
      .emplace_object()["requiredDuringSchedulingIgnoredDuringExecution"] = std::move(neighbours);
}

}  // namespace

json::object claim_for(const KubernetesSettings& settings, const InstanceSpec& spec) {
  json::object wanted{{"accessModes", encode(Strings{"ReadWriteOnce"})}};
  wanted["resources"].emplace_object()["requests"] =
      encode(StringMap{{"storage", std::to_string(spec.limits.disk_bytes)}});
  if (!settings.storage_class.empty()) wanted["storageClassName"] = settings.storage_class;
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolumeClaim"},
          {"metadata", metadata(settings, spec, "workspace")},
          {"spec", std::move(wanted)}};
}

Result<InstanceSpec> spec_of_claim(const json::value& claim) {
  return decode_text<InstanceSpec>(
      string_of(member(at_path(claim, "metadata.annotations"), spec_annotation)));
}

json::object pod_for(const KubernetesSettings& settings, const InstanceSpec& spec, PodUse use) {
  const bool for_copying = use == PodUse::copying;
  // Sizes are ceilings, and most sandboxes are idle.
  const Limits& limits = spec.limits;
  const json::object resources{
      {"limits", amounts(limits.cpu_millis, limits.memory_bytes)},
      {"requests", amounts(limits.cpu_millis / 20, limits.memory_bytes / 16)}};
  const json::object security{
      {"runAsUser", 0},
      {"capabilities", json::object{{"drop", encode(Strings{"NET_RAW", "MKNOD"})}}},
      {"seccompProfile", json::object{{"type", "RuntimeDefault"}}}};
  const auto container = [&](const char* name, const std::string& image, const Strings& command,
                             json::array mounts) {
    return json::array(1, json::object{{"name", name},
                                       {"image", image},
                                       {"imagePullPolicy", "IfNotPresent"},
                                       {"command", encode(command)},
                                       {"workingDir", "/"},
                                       {"resources", resources},
                                       {"securityContext", security},
                                       {"volumeMounts", std::move(mounts)}});
  };
  json::object wanted{
      {"restartPolicy", "Never"},    {"automountServiceAccountToken", false},
      {"enableServiceLinks", false}, {"terminationGracePeriodSeconds", 1},
      {"hostname", "sandbox"},       {"nodeSelector", encode(settings.node_selector)}};
  json::array volumes(1, json::object{{"name", "workspace"},
                                      {"persistentVolumeClaim",
                                       json::object{{"claimName", engine_name(spec.instance)}}}});
  if (for_copying) {
    wanted["containers"] =
        container("sandbox", settings.guest_image, {"paddock-guest", "--container"},
                  json::array(1, mount("workspace", wire::workspace_path)));
  } else {
    volumes.emplace_back(json::object{{"name", "guest"}, {"emptyDir", json::object()}});
    wanted["initContainers"] =
        container("guest", settings.guest_image, {"paddock-guest", "--install"},
                  json::array(1, mount("guest", wire::container_guest_folder)));
    wanted["containers"] =
        container("sandbox", spec.image, {wire::container_guest_path, "--container"},
                  {mount("workspace", wire::workspace_path), mount("workspace", "/work"),
                   mount("guest", wire::container_guest_folder, true)});
  }
  wanted["volumes"] = std::move(volumes);
  if (!settings.runtime_class.empty()) wanted["runtimeClassName"] = settings.runtime_class;
  json::object pod{{"apiVersion", "v1"},
                   {"kind", "Pod"},
                   {"metadata", metadata(settings, spec, for_copying ? "copy" : "sandbox")},
                   {"spec", std::move(wanted)}};
  if (!for_copying) add_shared_mounts(pod, spec.mounts);
  return pod;
}

json::object probe_pod(const KubernetesSettings& settings, const InstanceId& instance,
                       const HostPort& listener) {
  const InstanceSpec spec{.instance = instance, .limits = {1000, 256 * mib}};
  json::object pod = pod_for(settings, spec, PodUse::copying);
  pod["metadata"] = metadata(settings, spec, "probe");
  json::object& wanted = pod["spec"].as_object();
  wanted.erase("volumes");
  json::object& container = wanted["containers"].at(0).as_object();
  container.erase("volumeMounts");
  container["command"] = encode(Strings{"paddock-guest", "--probe", listener.host,
                                        std::to_string(listener.port.value_or(0))});
  return pod;
}

PodState state_of(const json::value& pod) {
  const std::string phase = text_at(pod, "status.phase");
  const bool leaving = !at_path(pod, "metadata.deletionTimestamp").is_null();
  PodState state{phase == "Running" && !leaving,
                 phase == "Failed" || phase == "Succeeded" || leaving,
                 member(at_path(pod, "metadata.labels"), role_label) != "sandbox",
                 "its pod is " + lowercase(phase)};
  for (const auto& condition : items_at(pod, "status.conditions")) {
    if (text_at(condition, "reason") == "Unschedulable")
      state.reason = "its pod cannot be scheduled: " + text_at(condition, "message");
  }
  for (const char* list : {"status.initContainerStatuses", "status.containerStatuses"}) {
    for (const auto& one : items_at(pod, list)) {
      if (text_at(one, "state.terminated.reason") == "OOMKilled")
        state.reason = "its pod ran out of memory";
      const std::string reason = text_at(one, "state.waiting.reason");
      if (reason.find("Image") == std::string::npos && !reason.ends_with("Error")) continue;
      state.hopeless = true;
      state.reason = fmt::format("the image {} cannot be {}: {}", text_at(one, "image"),
                                 reason.find("Image") == std::string::npos ? "run" : "pulled",
                                 text_at(one, "state.waiting.message"));
    }
  }
  if (const std::string message = text_at(pod, "status.message"); !message.empty())
    state.reason = "its pod has failed: " + message;
  if (leaving) state.reason = "its pod was deleted";
  state.reason = one_line(state.reason, 400);
  return state;
}

}  // namespace paddock
