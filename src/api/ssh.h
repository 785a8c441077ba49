#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock {

struct SshAccess {
  std::string private_key;
  std::string host_key;  // Public, as in known_hosts.
};

}  // namespace paddock

namespace paddock::api {

struct GetSshKeys : InSandbox {
  static constexpr OperationInfo info{
      .name = "ssh_keys",
      .summary = "Get the key that opens this sandbox alone, and its host key.",
      .route = "POST /v1/sandboxes/{sandbox}/ssh/keys",
      .effect = Effect::adjusts,
      .watched = false};

  struct Reply : SshAccess {
    static void describe(Fields<Reply>& fields) {
      fields.required("private_key", &Reply::private_key, "In PEM.").sensitive();
      fields.required("host_key", &Reply::host_key, "As in known_hosts.");
    }
  };
};

struct ConnectSsh : InSandbox {
  static constexpr OperationInfo info{.name = "ssh_connect",
                                      .summary =
                                          "A WebSocket whose binary messages are an ssh "
                                          "connection. An empty one ends its direction.",
                                      .route = "GET /v1/sandboxes/{sandbox}/ssh",
                                      .effect = Effect::runs,
                                      .shape = Shape::duplex};
  using Reply = Empty;
};

using SshOperations = OperationList<GetSshKeys, ConnectSsh>;

}  // namespace paddock::api
