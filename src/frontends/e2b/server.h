#pragma once

// E2B's protocol: its control plane, and the ports of its sandboxes, on the gateway's one port.

#include "frontends/e2b/builds.h"
#include "frontends/e2b/responses.h"

namespace paddock::e2b {

// Of a request to the gateway's own name, whose target has been parsed.
bool is_request(const http::Exchange& exchange);
bool is_signed_url(const http::Exchange& exchange);
// Whether the first part of a host name is PORT-ID, and so no share's.
bool is_port_label(std::string_view label);

class Server : public GuestServices {
 public:
  // Uploads wait in `folder`.
  Server(Services services, std::string folder, std::int64_t disk_reserve);

  // Starts the work that no request asks for.
  void start();

  Task<> serve_request(http::Exchange& exchange, Forwarded forwarded);
  Task<> serve_signed_url(http::Exchange& exchange);
  Task<> serve_host_name(http::Exchange& exchange, std::string_view label, Forwarded forwarded);

  [[nodiscard]] StringMap variables(const SandboxRecord& record) const override;

 private:
  Task<> serve_control_plane(http::Exchange& exchange, Origin origin);
  Answer answer(http::Exchange& exchange, Origin origin);

  Services services_;
  Builds builds_;
  Routes routes_;
};

}  // namespace paddock::e2b
