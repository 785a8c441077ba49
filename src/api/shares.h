#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"

namespace paddock::api {

struct SharePort : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_share",
      .summary =
          "Put an HTTP server in a sandbox on a URL of its own, for a person to open. WebSockets "
          "work, and a request wakes the sandbox.",
      .route = "POST /v1/sandboxes/{sandbox}/shares",
      .effect = Effect::replaces};
  std::int64_t port = 0;
  std::string access;
  bool close = false;

  struct Reply {
    std::int64_t port = 0;
    std::string url;
    std::string access;
    std::string sign_in_url;
    std::optional<bool> closed;

    static void describe(Fields<Reply>& fields) {
      fields.required("port", &Reply::port, "In the sandbox.");
      fields.optional("url", &Reply::url, "It stays the same until the share is closed.");
      fields.optional("access", &Reply::access, "public or private.");
      fields.optional("sign_in_url", &Reply::sign_in_url,
                      "Of a private share: for an hour, it lets a browser in.");
      fields.optional("closed", &Reply::closed, "With close: whether the port had been shared.");
    }
  };

  static void describe(Fields<SharePort>& fields) {
    InSandbox::describe(fields);
    fields.required("port", &SharePort::port, "Where the server listens.")
        .audited()
        .headline()
        .range(3, 65'535);
    fields
        .optional("access", &SharePort::access,
                  "public, for anyone with the URL, unless it is shared already; private needs a "
                  "key or a sign-in.")
        .one_of({"public", "private"});
    fields.optional("close", &SharePort::close, "End the share, and cut its connections.");
  }
};

using ShareOperations = OperationList<SharePort>;

}  // namespace paddock::api
