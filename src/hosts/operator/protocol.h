#pragma once

// `Host` as calls on a wire. The operator is root and the gateway is not, so requests carry ids
// and numbers, never a path of its machine, and the operator checks them all.

#include "hosts/host.h"

namespace paddock::operator_protocol {

// A request about one instance.
template <class Result>
struct MachineRequest {
  using Reply = Result;
  InstanceId instance;

  template <class Request>
  static void describe(Fields<Request>& fields) {
    fields.required("machine", &MachineRequest::instance).id("m");
  }
};

// A remote operator and its gateway may be of different releases, so fields are only ever added.
inline constexpr auto route = "/v1/operator";
inline constexpr auto heartbeat = 10s;  // The gateway asks for the traits this often.

struct GetCapabilities {
  static constexpr std::string_view method = "traits";
  using Reply = HostCapabilities;
  static void describe(Fields<GetCapabilities>& /*fields*/) {}
};

struct FindImage {
  static constexpr std::string_view method = "image.find";
  std::string name;

  struct Reply {
    std::optional<Image> image;
    static void describe(Fields<Reply>& fields) { fields.optional("image", &Reply::image); }
  };

  static void describe(Fields<FindImage>& fields) { fields.required("name", &FindImage::name); }
};

// Sends "progress" events.
struct BuildImage {
  static constexpr std::string_view method = "image.build";
  using Reply = Image;
  std::string name;
  bool again = false;

  static void describe(Fields<BuildImage>& fields) {
    fields.required("name", &BuildImage::name);
    fields.optional("again", &BuildImage::again);
  }
};

// A request that is one of the host's own specifications.
template <class Spec, class Result>
struct SpecRequest {
  using Reply = Result;
  Spec spec;

  template <class Request>
  static void describe(Fields<Request>& fields) {
    fields.required("spec", &SpecRequest::spec);
  }
};

struct Create : SpecRequest<InstanceSpec, Empty> {
  static constexpr std::string_view method = "create";
};

struct Stop : SpecRequest<StopSpec, Empty> {
  static constexpr std::string_view method = "stop";
};

struct Copy : SpecRequest<CopySpec, bool> {
  static constexpr std::string_view method = "copy";
};

struct Diff : SpecRequest<DiffSpec, Changes> {
  static constexpr std::string_view method = "diff";
};

struct ExportChanges : SpecRequest<DiffSpec, Empty> {
  static constexpr std::string_view method = "export_changes";
};

struct MakeRoot : MachineRequest<Empty> {
  static constexpr std::string_view method = "make_root";
};

struct Start : MachineRequest<bool> {
  static constexpr std::string_view method = "start";

  std::optional<InstanceSettings> settings;

  static void describe(Fields<Start>& fields) {
    MachineRequest::describe(fields);
    fields.optional("settings", &Start::settings);
  }
};

struct Resize : MachineRequest<Empty> {
  static constexpr std::string_view method = "resize";

  Limits limits;

  static void describe(Fields<Resize>& fields) {
    MachineRequest::describe(fields);
    fields.required("limits", &Resize::limits);
  }
};

struct CreateVolume : MachineRequest<Empty> {
  static constexpr std::string_view method = "volume.create";

  std::int64_t bytes = 0;

  static void describe(Fields<CreateVolume>& fields) {
    MachineRequest::describe(fields);
    fields.required("bytes", &CreateVolume::bytes)
        .range(lowest_limits.disk_bytes, highest_limits.disk_bytes);
  }
};

struct Measure : MachineRequest<std::int64_t> {
  static constexpr std::string_view method = "measure";
};

struct Destroy : MachineRequest<Empty> {
  static constexpr std::string_view method = "destroy";
};

struct GetStatistics : MachineRequest<Statistics> {
  static constexpr std::string_view method = "statistics";
};

struct List {
  static constexpr std::string_view method = "list";
  using Reply = std::vector<InstanceState>;
  static void describe(Fields<List>& /*fields*/) {}
};

struct GetCapacity {
  static constexpr std::string_view method = "capacity";
  using Reply = Capacity;

  static void describe(Fields<GetCapacity>& /*fields*/) {}
};

// The body is the archive.
struct ImportImage {
  static constexpr std::string_view method = "image.import";
  using Reply = Empty;
  std::string name;

  static void describe(Fields<ImportImage>& fields) { fields.required("name", &ImportImage::name); }
};

// The reply is the ticket under which the stream's descriptor was sent. From a remote operator it
// is 0, and the channel is then the stream.
struct Connect {
  static constexpr std::string_view method = "connect";
  using Reply = std::int64_t;
  InstanceId instance;
  std::string hostname;

  static void describe(Fields<Connect>& fields) {
    fields.required("machine", &Connect::instance).id("m");
    fields.required("hostname", &Connect::hostname).max_bytes(63);
  }
};

}  // namespace paddock::operator_protocol
