#pragma once

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock::api {

struct LinkFile : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_link",
      .summary =
          "Make a link to one file in the workspace, to hand to a person: better than pasting it. "
          "Whoever holds the link can read the file until it expires.",
      .route = "POST /v1/sandboxes/{sandbox}/links",
      .effect = Effect::changes};
  std::string path;
  std::int64_t ttl_seconds = 3600;
  bool keep = false;
  bool revoke = false;

  struct Reply {
    std::string url;
    std::string expires_at;
    std::string artifact;
    bool revoked = false;

    static void describe(Fields<Reply>& fields) {
      fields.optional("url", &Reply::url, "It needs no key.");
      fields.optional("expires_at", &Reply::expires_at, "In RFC 3339.");
      fields.optional("artifact", &Reply::artifact, "With keep: the id of the copy.");
      fields.optional("revoked", &Reply::revoked, "Every earlier link has ended.");
    }
  };

  static void describe(Fields<LinkFile>& fields) {
    InSandbox::describe(fields);
    fields.optional("path", &LinkFile::path, "The file.")
        .audited()
        .headline()
        .max_bytes(max_path_bytes);
    fields.optional("ttl_seconds", &LinkFile::ttl_seconds, "How long the link works. Default 3600.")
        .range(1, 90 * 86'400);
    fields.optional("keep", &LinkFile::keep, "Link a copy, which outlives the sandbox.");
    fields.optional("revoke", &LinkFile::revoke,
                    "Instead, end every link that was made for the sandbox.");
  }
};

struct ArtifactView {
  std::string id;
  std::string name;
  std::string sandbox;
  std::int64_t size = 0;
  std::string expires_at;

  static void describe(Fields<ArtifactView>& fields) {
    fields.required("id", &ArtifactView::id, "Its art_ id.");
    fields.required("name", &ArtifactView::name, "The file's name.");
    fields.required("sandbox", &ArtifactView::sandbox, "The id of the sandbox that it came from.");
    fields.required("size", &ArtifactView::size, "In bytes.");
    fields.required("expires_at", &ArtifactView::expires_at, "When it will be deleted.");
  }
};

struct ListArtifacts {
  static constexpr OperationInfo info{.name = "artifact_list",
                                      .summary = "List the files that links with keep have copied.",
                                      .route = "GET /v1/artifacts",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<ArtifactView> artifacts;

    static void describe(Fields<Reply>& fields) {
      fields.required("artifacts", &Reply::artifacts, "Each as artifact_delete gives it.");
    }
  };

  static void describe(Fields<ListArtifacts>& /*fields*/) {}
};

struct DeleteArtifact {
  static constexpr OperationInfo info{.name = "artifact_delete",
                                      .summary = "Delete such a copy, and so end its link.",
                                      .route = "DELETE /v1/artifacts/{artifact}",
                                      .effect = Effect::replaces};
  using Reply = ArtifactView;
  std::string artifact;

  static void describe(Fields<DeleteArtifact>& fields) {
    fields.required("artifact", &DeleteArtifact::artifact, "Its art_ id.")
        .audited(AuditRole::subject);
  }
};

using LinkOperations = OperationList<LinkFile, ListArtifacts, DeleteArtifact>;

}  // namespace paddock::api
