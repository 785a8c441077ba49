#pragma once

#include "archive/sides.h"
#include "base/workers.h"
#include "hosts/host.h"

namespace paddock {

// What Docker and Kubernetes have in common. Neither can compare files, so the operator does, on
// copies of the two workspaces.
class ContainerHost : public Host {
 public:
  Task<Result<Changes>> diff(DiffSpec spec) final;
  Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink, std::stop_token stop) final;
  Task<Result<>> make_root(InstanceId instance) final;

 protected:
  using Reader = std::function<Task<Result<>>(Source)>;

  static HostCapabilities common_capabilities(std::string kind, std::string region);

 private:
  // Lets `reader` have the instance's workspace as a tar archive.
  virtual Task<Result<>> read_workspace(InstanceId instance, Reader reader) = 0;
  Task<Result<Sides>> fetch_sides(const DiffSpec& spec, std::string folder);
  Task<Result<>> unpack(std::string folder, Source archive);

  Task<> clear(std::string folder);

  Workers disk_{2};
};

// "paddock-" and the id, in a form that both engines take as a name.
std::string engine_name(const InstanceId& instance);

}  // namespace paddock
