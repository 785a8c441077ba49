#pragma once

#include "api/host_types.h"
#include "api/operation.h"

namespace paddock {

inline constexpr std::int64_t default_volume_bytes = 10 * gb;

}  // namespace paddock

namespace paddock::api {

struct VolumeView {
  std::string name;
  std::string host;
  std::int64_t size_bytes = 0;
  std::optional<std::int64_t> used_bytes;
  std::int64_t sandboxes = 0;
  std::string owner;
  std::string created_at;

  static void describe(Fields<VolumeView>& fields) {
    fields.required("name", &VolumeView::name, "Unique in the workspace.");
    fields.required("host", &VolumeView::host, "Only sandboxes there can mount it.");
    fields.required("size_bytes", &VolumeView::size_bytes, "Its limit.");
    fields.optional("used_bytes", &VolumeView::used_bytes, "Where the host counts that.");
    fields.required("sandboxes", &VolumeView::sandboxes, "How many have it mounted.");
    fields.required("owner", &VolumeView::owner, "Whose disk limit it counts toward.");
    fields.required("created_at", &VolumeView::created_at, "In RFC 3339.");
  }
};

struct OnVolume {
  using Reply = VolumeView;

  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnVolume::name, "Letters, digits, dashes and underscores.")
        .audited(AuditRole::subject)
        .headline()
        .max_bytes(63);
  }
};

struct CreateVolume : OnVolume {
  static constexpr OperationInfo info{.name = "volume_create",
                                      .summary =
                                          "Create a volume: a folder that outlives sandboxes, and "
                                          "that any of the workspace's can mount.",
                                      .route = "POST /v1/volumes",
                                      .effect = Effect::adds};

  std::int64_t size_bytes = default_volume_bytes;
  std::string host;

  static void describe(Fields<CreateVolume>& fields) {
    OnVolume::describe(fields);
    fields.optional("size_bytes", &CreateVolume::size_bytes, "Its limit. Default 10 GB.")
        .audited()
        .range(lowest_limits.disk_bytes, highest_limits.disk_bytes);
    fields.optional("host", &CreateVolume::host, "Where it lies. Default: local.").max_bytes(63);
  }
};

struct ListVolumes {
  static constexpr OperationInfo info{.name = "volume_list",
                                      .summary = "List the workspace's volumes.",
                                      .route = "GET /v1/volumes",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<VolumeView> volumes;

    static void describe(Fields<Reply>& fields) {
      fields.required("volumes", &Reply::volumes, "Each as volume_create gives it.");
    }
  };

  static void describe(Fields<ListVolumes>& /*fields*/) {}
};

struct DeleteVolume : OnVolume {
  static constexpr OperationInfo info{
      .name = "volume_delete",
      .summary = "Delete a volume with its files, unless a sandbox has it mounted.",
      .route = "DELETE /v1/volumes/{name}",
      .effect = Effect::replaces,
      .scope = Scope::full};
};

using VolumeOperations = OperationList<CreateVolume, ListVolumes, DeleteVolume>;

}  // namespace paddock::api
